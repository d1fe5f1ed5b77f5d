#pragma once

#include "profile/profile.hpp"
#include "trace/timeline.hpp"

namespace userbench {

/// Sums events by name and shapes, by torch.profiler's rules: all steps share the row
/// "ProfilerStep*", and an event that is the only child of one with the same name is not a call of
/// its own. Self time is the part of an event that no child covers, so it is never negative.
Profile key_averages(const Timeline& timeline);

}  // namespace userbench
