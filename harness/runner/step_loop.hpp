#pragma once

#include <functional>
#include <string_view>

#include "protocol/worker.hpp"
#include "runner/plan.hpp"

namespace userbench {

/// Called between steps with the phase and how far along it is, from 0 to 1. It may throw to stop.
using PhaseObserver = std::function<void(std::string_view phase, double progress)>;

struct StepPlan {
  Pacing pacing;
  Profiling profiling;
  /// Unless the pacing ends it sooner, timing goes on to at least this many steps.
  std::size_t wanted_steps = 0;
};

/// Takes a loaded worker through warm-up, timed and profiled steps. `samples` is filled as they
/// run, so it holds what was measured even when this throws.
void run_steps(Worker& worker, const StepPlan& plan, ProcessSamples& samples,
               const PhaseObserver& observe);

}  // namespace userbench
