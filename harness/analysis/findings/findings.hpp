#pragma once

#include "analysis/findings/explanation.hpp"
#include "analysis/findings/observation.hpp"

namespace userbench {

/// A finding about time is not shown below this share of a step.
inline constexpr double kSmallestFindingShare = 0.03;

/// Returns what is worth mending, with the largest share first.
std::vector<Finding> find_faults(const Observation& seen);

}  // namespace userbench
