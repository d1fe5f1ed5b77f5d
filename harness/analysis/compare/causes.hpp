#pragma once

#include <vector>

#include "analysis/compare/comparison.hpp"
#include "trace/profile/profile.hpp"

namespace userbench {

/// The operators, by module where that is telling, whose self time accounts for a change of
/// `delta_ms` a step, largest first, and then the remainder. Each side needs a profile. With as
/// many on both, they are taken in pairs, which cancels what disturbed two that were recorded
/// together.
std::vector<Cause> find_causes(const std::vector<Profile>& control,
                               const std::vector<Profile>& treatment, double delta_ms);

}  // namespace userbench
