#include "studies/experiment/turns.hpp"

#include <cmath>
#include <numeric>

#include "base/statistics.hpp"

namespace userbench {
namespace {

/// A turn starts on cold caches, so short steps run in blocks of at least this long.
constexpr double kShortestTurnMs = 10;
constexpr double kLargestBlock = 5000;
/// A runtime that compiles as it runs has usually done so by its third step.
constexpr int kWarmupSteps = 3;
/// Steps longer than this share of the budget get no second warm-up.
constexpr double kSlowStepShare = 0.02;

/// Each lineup of fresh processes is one sample, so a budget should hold many. But starting a
/// lineup should not be most of its cost. docs/performance.md has the trials behind these numbers.
constexpr double kSamplesWanted = 20;
constexpr double kMostTurnsToSetup = 3;
constexpr double kShortestRoundsS = 0.5;
constexpr double kFewestRounds = 3;
constexpr double kMostRounds = 200;

/// With equal times, a contender's turns are this long, and it has this much in all.
constexpr double kOwnTurnMs = 30;
constexpr double kOwnRoundsS = 0.4;

TurnPlan plan_equal_times(const std::vector<double>& step_ms) {
  TurnPlan plan{.own_blocks = mapped(step_ms, [](double ms) {
                  return steps_in_turn(ms * kShortestTurnMs / kOwnTurnMs);
                })};
  const double rounds =
      kOwnRoundsS * static_cast<double>(step_ms.size()) / duration_s(plan, step_ms);
  plan.rounds = static_cast<int>(std::clamp(rounds, kFewestRounds, kMostRounds));
  return plan;
}

void in_random_order(std::size_t contenders, int rounds, std::mt19937& random, const auto& turn) {
  std::vector<std::size_t> order(contenders);
  std::iota(order.begin(), order.end(), 0);
  std::ranges::shuffle(order, random);
  std::vector<std::size_t> starts(static_cast<std::size_t>(rounds));
  std::iota(starts.begin(), starts.end(), 0);
  std::ranges::shuffle(starts, random);
  for (const std::size_t start : starts) {
    for (std::size_t place = 0; place < contenders; ++place)
      turn(order[(start + place) % contenders]);
  }
}

}  // namespace

std::vector<double> warm_up(const Lineup& lineup, const TurnLimits& limits,
                            std::vector<double> first_step_ms) {
  const bool is_slow = std::ranges::min(first_step_ms) > kSlowStepShare * limits.budget_s * 1e3;
  for (std::size_t index = 0; index < lineup.size(); ++index) {
    double& step_ms = first_step_ms[index];
    const std::optional<int> fixed = limits.warmup_steps.at(index);
    const int more = fixed.value_or(is_slow ? 1 : kWarmupSteps) - 1;
    if (more > 0) step_ms = lineup[index]->take_turn(more).steps_ms.back();
    if (fixed || step_ms >= kShortestTurnMs) continue;
    const double few_turns = std::min(kLargestBlock, kWarmupSteps * kShortestTurnMs / step_ms);
    step_ms = median(lineup[index]->take_turn(static_cast<int>(few_turns)).steps_ms);
  }
  return first_step_ms;
}

int steps_in_turn(double step_ms) {
  return static_cast<int>(std::min(kLargestBlock, std::ceil(kShortestTurnMs / step_ms)));
}

TurnPlan plan_turns(const TurnLimits& limits, const std::vector<double>& step_ms, double setup_s) {
  const int block = steps_in_turn(std::ranges::max(step_ms));
  if (limits.timed_steps) {
    int divisor = std::clamp(*limits.timed_steps / static_cast<int>(kFewestRounds), 1, block);
    while (*limits.timed_steps % divisor != 0) --divisor;
    return {.block = divisor, .rounds = *limits.timed_steps / divisor};
  }
  if (limits.has_equal_times) return plan_equal_times(step_ms);
  const double affordable_s = (limits.budget_s / kSamplesWanted) - setup_s;
  const double rounds_s =
      std::max(kShortestRoundsS, std::clamp(affordable_s, setup_s, kMostTurnsToSetup * setup_s));
  const double rounds = rounds_s / duration_s({.block = block}, step_ms);
  return {.block = block,
          .rounds = static_cast<int>(std::clamp(rounds, kFewestRounds, kMostRounds))};
}

double duration_s(const TurnPlan& plan, const std::vector<double>& step_ms) {
  double round_ms = 0;
  for (std::size_t index = 0; index < step_ms.size(); ++index)
    round_ms += step_ms[index] * plan.block_of(index);
  return round_ms * plan.rounds / 1e3;
}

std::vector<std::vector<Series>> take_turns(const Lineup& lineup, const TurnPlan& plan,
                                            std::mt19937& random) {
  std::vector<std::vector<Series>> measured(lineup.size());
  in_random_order(lineup.size(), plan.rounds, random, [&](std::size_t index) {
    Turn turn = lineup[index]->take_turn(plan.block_of(index));
    std::erase_if(turn.series, [](const Series& series) { return series.samples.empty(); });
    for (Series& series : turn.series) series.samples = {median(series.samples)};
    append_series(measured[index], turn.series);
  });
  // Samples are compared round by round, which needs every round.
  for (std::vector<Series>& own : measured)
    std::erase_if(own,
                  [&](const Series& series) { return std::ssize(series.samples) != plan.rounds; });
  return measured;
}

void profile_turns(const Lineup& lineup, const TurnPlan& plan, std::mt19937& random,
                   std::vector<std::vector<Profile>>& profiles) {
  profiles.resize(lineup.size());
  in_random_order(lineup.size(), plan.rounds, random, [&](std::size_t index) {
    profiles[index].push_back(lineup[index]->profile(plan.block));
  });
}

}  // namespace userbench
