#pragma once

#include <string>
#include <vector>

#include "results/result.hpp"
#include "run/plan.hpp"

namespace userbench {

/// Returns reasons to doubt a finished case's figures, each with what to try.
std::vector<std::string> find_warnings(const CaseSpec& spec, const CaseResult& result,
                                       const Fields& environment);

/// Returns those of them that are not about the machine's noise, which taking turns cancels.
std::vector<std::string> find_lasting_warnings(const CaseResult& result, const Fields& environment);

/// Returns how many steps the tail percentiles in `choice` need.
std::size_t steps_wanted_for(const MetricChoice& choice);

}  // namespace userbench
