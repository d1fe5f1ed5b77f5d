#include "analysis/compare/paired.hpp"

#include <cmath>

#include "analysis/statistics/sequential.hpp"
#include "base/sequences.hpp"
#include "tests/support/catch.hpp"

namespace userbench {
namespace {

Answer judge_ratios(const std::vector<double>& ratios,
                    const Question& question = {.threshold = 0.03}) {
  return judge_pairs(mapped(ratios, [](double ratio) { return PairSamples{{1}, {ratio}}; }),
                     question);
}

}  // namespace

TEST_CASE("a series that is zero throughout is unchanged, and one that leaves zero has no ratio") {
  CHECK(pair_log_ratio({{0, 0, 0}, {0, 0, 0}}) == 0);
  CHECK_FALSE(pair_log_ratio({{0, 0, 0}, {0, 4, 4}}));
}

TEST_CASE("one slow round counts where values add up, and only there") {
  CHECK(pair_log_ratio({{1, 1, 1}, {1, 1, 4}}) == 0);
  CHECK(pair_log_ratio({.control = {1, 1, 1}, .treatment = {1, 1, 4}, .adds_up = true}) ==
        std::log(2));
}

TEST_CASE("the shares of all looks add up to two fifths") {
  double total = kFinalShare;
  for (std::size_t samples = 0; samples < 5000; ++samples)
    total += interim_share(samples).value_or(0);
  CHECK(total <= 0.4);
  CHECK(total > 0.39);
}

TEST_CASE("a clear answer stops the test at its first look, and a doubtful one does not") {
  const auto pairs_needed = [](double change, double noise) {
    std::vector<double> ratios;
    while (ratios.size() < 100 && (ratios.empty() || !judge_ratios(ratios).is_settled))
      ratios.push_back(std::exp(change + (ratios.size() % 2 == 0 ? -noise : noise)));
    return ratios.size();
  };
  CHECK(pairs_needed(0.2, 0.002) == 5);
  CHECK(pairs_needed(0, 0.002) == 5);
  CHECK(pairs_needed(0, 0.03) > 10);
  CHECK(pairs_needed(0, 0.5) == 100);
}

TEST_CASE("a doubling is regressed from two pairs, however rough and however large the suite") {
  for (const std::vector<double>& ratios : {std::vector{2.0, 2.0}, {1.75, 2.4}, {2.29, 1.9}}) {
    const Answer answer = judge_ratios(ratios, {.threshold = 0.03, .alpha = kSuiteAlpha / 1000});
    CHECK(answer.verdict == Verdict::kRegressed);
    CHECK(answer.is_settled);
  }
  CHECK(judge_ratios({0.5, 0.45}).verdict == Verdict::kImproved);
  CHECK(judge_ratios({0.5, 2}).verdict == Verdict::kInconclusive);
  CHECK_FALSE(judge_ratios({2}).is_settled);
}

TEST_CASE("two pairs that agree exactly still allow for luck, and many for the clock's tick") {
  const Answer two = judge_ratios({1, 1});
  CHECK(two.verdict == Verdict::kInconclusive);
  CHECK(two.evidence.interval.value().high > 0.05);
  const Answer many = judge_ratios({1, 1, 1, 1, 1}, {.threshold = 0.03, .resolution = 0.003});
  CHECK(many.evidence.interval.value().high == 0.003);
}

TEST_CASE("bisection asks whether the regression sought is there") {
  const auto answer = [](double ratio, double noise, Better better = Better::kLower) {
    return judge_ratios({ratio, ratio - noise, ratio + noise, ratio - noise, ratio + noise},
                        {.kind = Question::Kind::kBisect, .threshold = 0.1, .better = better})
        .for_bisect;
  };
  CHECK(answer(1.06, 0.005) == BisectAnswer::kBad);
  CHECK(answer(1.04, 0.01) == BisectAnswer::kGood);
  CHECK(answer(0.8, 0.01) == BisectAnswer::kGood);
  CHECK(answer(1.06, 0.05) == BisectAnswer::kSkip);
  CHECK(answer(0.8, 0.01, Better::kHigher) == BisectAnswer::kBad);
}

TEST_CASE("a size is settled by a narrow interval, and noise never is") {
  const std::vector<double> ratios(8, 3.0);
  CHECK(judge_ratios(ratios, {.kind = Question::Kind::kSize}).is_settled);
  CHECK_FALSE(judge_ratios({3, 3, 3}, {.kind = Question::Kind::kSize}).is_settled);
  CHECK_FALSE(judge_ratios(ratios, {.kind = Question::Kind::kNoise}).is_settled);
}

}  // namespace userbench
