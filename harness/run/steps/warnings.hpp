#pragma once

#include <string>
#include <vector>

#include "results/result.hpp"
#include "run/plan.hpp"

namespace userbench {

/// Reasons to doubt a finished case's figures, each with what to try.
std::vector<std::string> find_warnings(const PlannedCase& planned, const CaseResult& result,
                                       const Fields& environment);

/// The steps that the tail percentiles in `choice` need.
std::size_t steps_wanted_for(const MetricChoice& choice);

}  // namespace userbench
