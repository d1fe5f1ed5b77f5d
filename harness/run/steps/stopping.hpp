#pragma once

#include <cstddef>
#include <span>
#include <string_view>

#include "run/plan.hpp"

// These rules end warm-up and measurement. They add up the steps' times, and so need no clock.
namespace userbench {

/// Where steps can vary, this many in a row are wanted, which shows work in every 50th or 100th.
inline constexpr std::size_t kStepsToSeeRecurringWork = 128;

struct Decision {
  /// Steps to run before asking again; 0 ends the phase.
  int more_steps = 0;
  /// Why the phase ended.
  std::string_view reason;
  /// A lower bound on the phase's progress, from 0 to 1.
  double progress = 0;
};

/// The reason is "nwarmup", "settled", or "budget" when another step would pass half the budget.
Decision decide_warmup(const Pacing& pacing, std::span<const double> warmup_ms);

/// The reason is "niter", "budget", or "tight" when the median and the mean are known precisely
/// enough. It is never "tight" before `wanted_steps`, which tails and recurring work need.
Decision decide_timing(const Pacing& pacing, std::span<const double> warmup_ms,
                       std::span<const double> steps_ms, std::size_t wanted_steps);

}  // namespace userbench
