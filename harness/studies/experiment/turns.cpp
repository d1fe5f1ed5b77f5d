#include "studies/experiment/turns.hpp"

#include <algorithm>
#include <cmath>

namespace userbench {
namespace {

/// A turn starts on cold caches, so short steps run in blocks of at least this long.
constexpr double kShortestTurnMs = 10;
constexpr double kLargestBlock = 5000;

/// TorchScript optimises on its second and third call.
constexpr int kWarmupSteps = 3;
/// Steps longer than this share of the budget get no second warm-up.
constexpr double kSlowStepShare = 0.02;

/// Pairs are the samples, so a budget should hold many; but setting one up should not be most of
/// its cost. docs/performance.md has the trials behind these.
constexpr double kPairsWanted = 20;
constexpr double kMostTurnsToSetup = 3;
constexpr double kShortestRoundsS = 0.5;
constexpr double kFewestRounds = 3;
constexpr double kMostRounds = 200;

template <class Turn>
void in_random_order(int rounds, std::mt19937& random, const Turn& turn) {
  std::vector<std::size_t> starters(static_cast<std::size_t>(rounds));
  std::size_t next = random() % 2;
  for (std::size_t& starter : starters) starter = next++ % 2;
  std::ranges::shuffle(starters, random);
  for (const std::size_t starter : starters) {
    turn(starter);
    turn(1 - starter);
  }
}

}  // namespace

BothSides<double> warm_up(Pair& pair, const TurnLimits& limits, BothSides<double> first_step_ms) {
  BothSides<double> step_ms = first_step_ms;
  const bool is_slow = std::ranges::min(first_step_ms) > kSlowStepShare * limits.budget_s * 1e3;
  for (const std::size_t side : kSides) {
    const std::optional<int> fixed = limits.warmup_steps.at(side);
    const int more = fixed.value_or(is_slow ? 1 : kWarmupSteps) - 1;
    if (more > 0) step_ms.at(side) = pair.step(side, more).back();
    if (fixed || step_ms.at(side) >= kShortestTurnMs) continue;
    const double few_turns =
        std::min(kLargestBlock, kWarmupSteps * kShortestTurnMs / step_ms.at(side));
    step_ms.at(side) = median(pair.step(side, static_cast<int>(few_turns)));
  }
  return step_ms;
}

int steps_in_turn(double step_ms) {
  return static_cast<int>(std::min(kLargestBlock, std::ceil(kShortestTurnMs / step_ms)));
}

TurnPlan plan_turns(const TurnLimits& limits, BothSides<double> step_ms, double setup_s) {
  const int block = steps_in_turn(std::ranges::max(step_ms));
  if (limits.timed_steps) {
    int divisor = std::clamp(*limits.timed_steps / static_cast<int>(kFewestRounds), 1, block);
    while (*limits.timed_steps % divisor != 0) --divisor;
    return {.block = divisor, .rounds = *limits.timed_steps / divisor};
  }
  const double affordable_s = (limits.budget_s / kPairsWanted) - setup_s;
  const double rounds_s =
      std::max(kShortestRoundsS, std::clamp(affordable_s, setup_s, kMostTurnsToSetup * setup_s));
  const double round_s = block * (step_ms[kControl] + step_ms[kTreatment]) / 1e3;
  return {.block = block,
          .rounds = static_cast<int>(std::clamp(rounds_s / round_s, kFewestRounds, kMostRounds))};
}

PairTimes take_turns(Pair& pair, const TurnPlan& plan, std::mt19937& random) {
  PairTimes times;
  in_random_order(plan.rounds, random, [&](std::size_t side) {
    (side == kControl ? times.control_ms : times.treatment_ms)
        .push_back(median(pair.step(side, plan.block)));
  });
  return times;
}

void profile_turns(Pair& pair, const TurnPlan& plan, std::mt19937& random,
                   BothSides<std::vector<Profile>>& profiles) {
  in_random_order(plan.rounds, random, [&](std::size_t side) {
    profiles.at(side).push_back(pair.profile(side, plan.block));
  });
}

}  // namespace userbench
