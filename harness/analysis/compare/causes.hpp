#pragma once

#include <vector>

#include "analysis/compare/comparison.hpp"
#include "trace/profile/roll_up.hpp"

namespace userbench {

/// Finds the operators whose self time explains a change of `delta_ms` per step, largest first,
/// then the remainder. It names a module where that helps. Control and treatment each need a
/// profile. Equal numbers of profiles are compared in pairs, which cancels a disturbance that hit
/// both.
std::vector<Cause> find_causes(const std::vector<Profile>& control,
                               const std::vector<Profile>& treatment, double delta_ms,
                               Blocks blocks = Blocks::kRolledUp);

/// Does the same for profiles that were taken in turns, while `delta_ms` was timed without them.
/// Profiling inflates a change, so causes that explain more than all of it are scaled down to fit.
std::vector<Cause> find_causes_of_turns(const std::vector<Profile>& control,
                                        const std::vector<Profile>& treatment, double delta_ms,
                                        Blocks blocks);

}  // namespace userbench
