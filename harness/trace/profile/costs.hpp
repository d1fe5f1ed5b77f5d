#pragma once

#include "trace/profile/profile.hpp"

// With a GPU, a step has two sets of rows, and either may be what it costs. Each of these returns a
// profile whose `rows` are one of them, so that all which reads a profile can read that set.
namespace userbench {

/// Each row is the GPU's work for an operator, and has that name if there is one.
Profile device_costs(const Profile& profile);

/// The rows are the host's, without the time that it waited for a GPU.
Profile host_costs(Profile profile);

}  // namespace userbench
