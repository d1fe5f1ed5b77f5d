#pragma once

#include <cstddef>
#include <span>
#include <string_view>

#include "run/plan.hpp"

// When warm-up and measurement end. Time is the sum of the steps', so the rules need no clock.
namespace userbench {

struct Decision {
  /// Steps to run before asking again; 0 ends the phase.
  int more_steps = 0;
  /// Why it ended.
  std::string_view reason;
  /// How far along the phase is at least, from 0 to 1.
  double progress = 0;
};

/// Ends on "nwarmup", when steps have "settled", or before passing half the "budget".
Decision decide_warmup(const Pacing& pacing, std::span<const double> warmup_ms);

/// Ends on "niter", when the median is "tight", or when the "budget" is spent. It is not tight
/// before `wanted_steps`, which tail percentiles need.
Decision decide_timing(const Pacing& pacing, std::span<const double> warmup_ms,
                       std::span<const double> steps_ms, std::size_t wanted_steps);

}  // namespace userbench
