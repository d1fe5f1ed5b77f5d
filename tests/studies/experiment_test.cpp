#include <algorithm>
#include <cmath>
#include <deque>

#include "analysis/statistics/sequential.hpp"
#include "run/steps/outputs.hpp"
#include "studies/experiment/paired_test.hpp"
#include "studies/experiment/turns.hpp"
#include "tests/support/catch.hpp"

namespace userbench {
namespace {

/// Each step takes the same time, and each turn is noted in a list that all contenders share.
class ScriptedContender : public Contender {
 public:
  ScriptedContender(double step_ms, std::vector<const Contender*>& turns)
      : step_ms_(step_ms), turns_(&turns) {}

  Turn take_turn(int count) override {
    turns_->push_back(this);
    steps += count;
    const std::vector<double> steps_ms(static_cast<std::size_t>(count), step_ms_);
    return {{latency_series(steps_ms)}, steps_ms};
  }
  Profile profile(int /*count*/) override { return {}; }

  int steps = 0;

 private:
  double step_ms_;
  std::vector<const Contender*>* turns_;
};

}  // namespace

TEST_CASE("each round has every contender, in a balanced and shuffled order") {
  for (const std::size_t size : {2U, 3U, 5U}) {
    std::vector<const Contender*> turns;
    std::deque<ScriptedContender> contenders;
    Lineup lineup;
    while (lineup.size() < size)
      lineup.push_back(&contenders.emplace_back(lineup.empty() ? 20 : 22, turns));
    std::mt19937 random(1);
    const auto measured = take_turns(lineup, {.block = 3, .rounds = 30}, random);
    std::vector<const Contender*> starters;
    for (std::size_t turn = 0; turn < turns.size(); turn += size) {
      CHECK(std::ranges::is_permutation(std::span(turns).subspan(turn, size), lineup));
      starters.push_back(turns[turn]);
    }
    for (const ScriptedContender& contender : contenders) {
      CHECK(std::cmp_equal(std::ranges::count(starters, &contender), 30 / size));
      CHECK(contender.steps == 90);
    }
    CHECK(std::ranges::adjacent_find(starters) != starters.end());
    CHECK_THAT(*pair_log_ratio({measured.front().at(0).samples, measured.back().at(0).samples}),
               WithinRel(std::log(1.1), 1e-12));
  }
}

TEST_CASE("very short steps run in blocks, and given counts are kept") {
  CHECK(plan_turns({.budget_s = 60}, {40, 40}, 0.8).block == 1);
  CHECK(plan_turns({.budget_s = 60}, {0.05, 0.1}, 0.8).block == 100);
  const TurnPlan exact = plan_turns({.timed_steps = 770, .budget_s = 60}, {0.1, 0.1}, 0.8);
  CHECK(exact.block * exact.rounds == 770);
  std::vector<const Contender*> turns;
  ScriptedContender first(20, turns);
  ScriptedContender second(22, turns);
  warm_up({&first, &second}, {.warmup_steps = {7, 1}, .budget_s = 60}, {20, 22});
  CHECK(first.steps == 6);
  CHECK(second.steps == 0);
}

TEST_CASE("a series that is zero throughout is unchanged, and one that leaves zero has no ratio") {
  CHECK(pair_log_ratio({{0, 0, 0}, {0, 0, 0}}) == 0);
  CHECK_FALSE(pair_log_ratio({{0, 0, 0}, {0, 4, 4}}));
}

TEST_CASE("bisection knows that a fall is the regression where higher is better") {
  for (const auto& [better, answer] :
       {std::pair{Better::kLower, BisectAnswer::kGood}, {Better::kHigher, BisectAnswer::kBad}}) {
    PairedTest test({.threshold = 0.1, .bisect = true, .better = better}, kSuiteAlpha);
    while (!test.is_decided()) test.add(std::log(0.8));
    CHECK(test.answer_for_bisect() == answer);
  }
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
    PairedTest test({.threshold = 0.03}, kSuiteAlpha);
    int pairs = 0;
    while (!test.is_decided() && pairs < 100)
      test.add(change + (++pairs % 2 == 0 ? noise : -noise));
    return pairs;
  };
  CHECK(pairs_needed(0.2, 0.002) == 5);
  CHECK(pairs_needed(0, 0.002) == 5);
  CHECK(pairs_needed(0, 0.03) > 10);
  CHECK(pairs_needed(0, 0.5) == 100);
}

TEST_CASE("bisection asks whether the regression sought is there") {
  const auto answer = [](double ratio, double low, double high) {
    return bisect_answer(
        {.log_ratio = std::log(ratio), .interval = Interval{std::log(low), std::log(high)}}, 0.1);
  };
  CHECK(answer(1.06, 1.04, 1.08) == BisectAnswer::kBad);
  CHECK(answer(1.04, 1.01, 1.07) == BisectAnswer::kGood);
  CHECK(answer(0.8, 0.7, 0.9) == BisectAnswer::kGood);
  CHECK(answer(1.06, 0.99, 1.13) == BisectAnswer::kSkip);
}

TEST_CASE("outputs match within rounding, but not in another shape or with a NaN") {
  const Outputs control{{{{2}, {100, -1}}}};
  CHECK_FALSE(describe_mismatch(control, {{{{2}, {100.01, -1.01}}}}));
  CHECK(describe_mismatch(control, {{{{2}, {100, 1}}}}));
  CHECK(describe_mismatch(control, {{{{1, 2}, {100, -1}}}}));
  CHECK(describe_mismatch(control, {{{{2}, {100, NAN}}}}));
  CHECK(describe_mismatch(control, {}));
}

}  // namespace userbench
