#pragma once

#include <string>
#include <vector>

#include "results/result.hpp"

namespace userbench {

/// Returns a warning, with its figure and a cure, for each thing that the kernel counted and that
/// is large enough to spoil the case's timed steps.
std::vector<std::string> find_disturbances(const CaseResult& result, const Fields& environment,
                                           bool has_trend = false);

std::string rival_warning(int pid);

}  // namespace userbench
