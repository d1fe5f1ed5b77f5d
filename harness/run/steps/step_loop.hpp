#pragma once

#include <functional>
#include <span>
#include <string_view>

#include "run/steps/pacer.hpp"
#include "run/workers/instances.hpp"

namespace userbench {

/// Called between steps with the phase and how far along it is, from 0 to 1. It may throw to stop.
using PhaseObserver = std::function<void(std::string_view phase, double progress)>;

/// Takes loaded instances through warm-up, timed and profiled steps, each as its pacer says. They
/// begin each phase together, and one that is done goes on stepping until all are, so that none is
/// measured on an emptier machine. The pacers' samples hold what was measured even when this
/// throws.
void run_steps(Instances& instances, std::span<Pacer> pacers, const PhaseObserver& observe);

/// The times of `count` steps of each instance, run in that same way.
std::vector<std::vector<double>> step_together(Instances& instances, int count);

}  // namespace userbench
