#pragma once

#include <random>

#include "base/non_copyable.hpp"
#include "run/driver.hpp"

// Variants take short turns on one machine, so that whatever disturbs it hits them all alike. A
// round gives each variant one turn.
namespace userbench {

/// Loaded processes of one variant, which run only during a call.
class Contender : public Interface {
 public:
  /// The turn has a time for each of its `count` steps.
  virtual Turn take_turn(int count) = 0;
  virtual Profile profile(int count) = 0;
};

using Lineup = std::vector<Contender*>;

/// How a lineup, which is one set of fresh processes for all the variants, spends its time.
struct TurnPlan {
  /// The steps in a turn.
  int block = 1;
  int rounds = 1;
  /// If there are any, each contender has its own count in place of `block`.
  std::vector<int> own_blocks;

  [[nodiscard]] int block_of(std::size_t contender) const {
    return own_blocks.empty() ? block : own_blocks.at(contender);
  }
};

/// What the user fixed.
struct TurnLimits {
  /// Each variant has its own count of warm-up steps.
  std::vector<std::optional<int>> warmup_steps;
  std::optional<int> timed_steps;
  double budget_s = 0;
  /// The contenders may differ widely in speed, so each gets a short time and not the same count.
  bool has_equal_times = false;
};

/// Warms up contenders that have each done one step, and returns the time of their last steps.
std::vector<double> warm_up(const Lineup& lineup, const TurnLimits& limits,
                            std::vector<double> first_step_ms);

/// Returns how many steps of that length make a turn.
int steps_in_turn(double step_ms);

/// `setup_s` is how long the lineup took to start and warm up.
TurnPlan plan_turns(const TurnLimits& limits, const std::vector<double>& step_ms, double setup_s);

/// Returns how long the turns of a plan take.
double duration_s(const TurnPlan& plan, const std::vector<double>& step_ms);

/// Returns each contender's series, with one sample for each round: the median of its turn. Every
/// contender starts an equal share of the rounds, in random order.
std::vector<std::vector<Series>> take_turns(const Lineup& lineup, const TurnPlan& plan,
                                            std::mt19937& random);

/// Takes such turns with the profiler on, and appends each turn's profile to its contender's list.
void profile_turns(const Lineup& lineup, const TurnPlan& plan, std::mt19937& random,
                   std::vector<std::vector<Profile>>& profiles);

}  // namespace userbench
