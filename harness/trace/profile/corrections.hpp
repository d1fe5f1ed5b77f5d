#pragma once

#include "trace/profile/profile.hpp"

// A profile sums what its steps did. These take out what a usual step does not have.
namespace userbench {

/// If one step stalled, this gives it the mean time of the others in each row. Work that only that
/// step did stays, and so does the wait for a loader's workers, which comes in bursts.
Profile without_stall(Profile profile);

/// A stall only adds time, so this gives each operator of each module the least time that it has in
/// any of the profiles. The wait for a loader's workers stays here too.
void take_least_times(std::vector<Profile>& profiles);

/// Following Python's lines for stacks can make its code hundreds of times slower. This gives that
/// code the times that it has in `plain`, a profile of other steps without stacks.
void take_python_times(Profile& traced, const Profile& plain);

}  // namespace userbench
