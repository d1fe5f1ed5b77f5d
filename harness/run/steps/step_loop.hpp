#pragma once

#include <functional>
#include <span>
#include <string_view>

#include "run/driver.hpp"
#include "run/steps/pacer.hpp"
#include "run/workers/instances.hpp"

namespace userbench {

/// Takes loaded instances through warm-up, timed and profiled steps, each as its pacer says. They
/// begin each phase together, and one that is done goes on stepping until all are, so that none is
/// measured on an emptier machine. The pacers' samples hold what was measured even when this
/// throws.
void run_steps(Instances& instances, std::span<Pacer> pacers, const PhaseObserver& observe);

/// Runs `count` steps of each instance in that same way, and returns the reply of each.
std::vector<Stepped> step_together(Instances& instances, int count);

}  // namespace userbench
