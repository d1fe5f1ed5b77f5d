#pragma once

#include "analysis/findings/explanation.hpp"
#include "analysis/findings/observation.hpp"

namespace userbench {

/// Returns where a step goes, by phase and by its largest layers and operators.
Breakdown break_down(const Observation& seen);

/// Returns a warning if the profiled steps were too unlike the timed ones to be trusted.
std::optional<std::string> describe_stall(const Observation& seen);

/// Returns the longest operators of each module whose FLOPs and bytes are known.
std::vector<StepPart> roofline_points(const Profile& profile);

}  // namespace userbench
