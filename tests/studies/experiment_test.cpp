#include <algorithm>
#include <cmath>

#include "analysis/statistics/sequential.hpp"
#include "run/steps/outputs.hpp"
#include "studies/experiment/paired_test.hpp"
#include "studies/experiment/turns.hpp"
#include "tests/support/catch.hpp"

namespace userbench {
namespace {

class ScriptedPair : public Pair {
 public:
  std::vector<double> step(std::size_t side, int count) override {
    turns.push_back(side);
    steps.at(side) += count;
    return std::vector<double>(static_cast<std::size_t>(count), side == kControl ? 20 : 22);
  }
  Profile profile(std::size_t /*side*/, int /*count*/) override { return {}; }
  std::optional<Outputs> outputs(std::size_t /*side*/) override { return std::nullopt; }

  std::vector<std::size_t> turns;
  BothSides<int> steps{};
};

}  // namespace

TEST_CASE("each round has both sides, in a balanced and shuffled order") {
  ScriptedPair pair;
  std::mt19937 random(1);
  const PairTimes times = take_turns(pair, {.block = 3, .rounds = 40}, random);
  std::vector<std::size_t> starters;
  for (std::size_t turn = 0; turn < pair.turns.size(); turn += 2) {
    CHECK(pair.turns[turn] != pair.turns[turn + 1]);
    starters.push_back(pair.turns[turn]);
  }
  CHECK(std::ranges::count(starters, kControl) == 20);
  CHECK(std::ranges::adjacent_find(starters) != starters.end());
  CHECK(pair.steps == BothSides<int>{120, 120});
  CHECK_THAT(pair_log_ratio(times), WithinRel(std::log(1.1), 1e-12));
}

TEST_CASE("very short steps run in blocks, and given counts are kept") {
  CHECK(plan_turns({.budget_s = 60}, {40, 40}, 0.8).block == 1);
  CHECK(plan_turns({.budget_s = 60}, {0.05, 0.1}, 0.8).block == 100);
  const TurnPlan exact = plan_turns({.timed_steps = 770, .budget_s = 60}, {0.1, 0.1}, 0.8);
  CHECK(exact.block * exact.rounds == 770);
  ScriptedPair pair;
  warm_up(pair, {.warmup_steps = {7, 1}, .budget_s = 60}, {20, 22});
  CHECK(pair.steps == BothSides<int>{6, 0});
}

TEST_CASE("the shares of all looks add up to no more than the whole") {
  double total = kFinalShare;
  for (std::size_t samples = 0; samples < 5000; ++samples)
    total += interim_share(samples).value_or(0);
  CHECK(total <= 1);
  CHECK(total > 0.99);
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
