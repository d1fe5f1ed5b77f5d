#pragma once

#include <random>

#include "studies/experiment/turn_plan.hpp"

// Variants take short turns on one machine, so that whatever disturbs it hits them all alike.
namespace userbench {

/// What one variant's processes gave in one lineup.
struct TimedProcess {
  ProcessFacts facts;
  /// Every timed step, as a run would save it.
  ProcessSamples steps;
  /// Each has one sample for each round, which is the median of its turn. Sustained time has the
  /// means of a few stretches instead.
  std::vector<Series> series;
};

/// Every contender starts an equal share of the rounds, in random order.
std::vector<TimedProcess> take_turns(const Lineup& lineup, const TurnPlan& plan,
                                     std::mt19937& random);

/// Takes such turns with the profiler on, and appends each turn's profile to its contender's list.
void profile_turns(const Lineup& lineup, const TurnPlan& plan, std::mt19937& random,
                   std::vector<std::vector<Profile>>& profiles);

}  // namespace userbench
