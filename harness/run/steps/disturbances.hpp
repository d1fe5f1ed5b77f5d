#pragma once

#include <string>
#include <vector>

#include "analysis/findings/observation.hpp"

namespace userbench {

/// Returns a warning, with its figure and a fix, for each thing that the kernel counted and that
/// is large enough to spoil the case's timed steps.
std::vector<std::string> find_disturbances(const CaseResult& result, const Observation& seen);

inline constexpr std::string_view kRivalWarningStart = "another userbench";
std::string rival_warning(int pid);

}  // namespace userbench
