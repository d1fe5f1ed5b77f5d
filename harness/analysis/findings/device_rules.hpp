#pragma once

#include "analysis/findings/explanation.hpp"
#include "analysis/findings/observation.hpp"

namespace userbench {

/// Looks for what keeps a GPU waiting, or has it work slowly. The profile must have a device.
std::vector<Finding> find_device_faults(const Observation& seen);

}  // namespace userbench
