#pragma once

#include "trace/events/launches.hpp"
#include "trace/profile/profile.hpp"

namespace userbench {

/// Follows the GPU through each step of an attributed timeline, or through the whole of one that
/// marks no step. A step owns the work that it launched, whenever that ran.
std::vector<DeviceStep> follow_device(const Timeline& timeline, const Launches& launches);

}  // namespace userbench
