#pragma once

#include <string>
#include <vector>

#include "base/errors.hpp"
#include "os/input/options.hpp"
#include "run/plan.hpp"

// The options that mean the same in every suite.
namespace userbench {

/// The options of a suite whose cases take steps.
OptionSpecs common_run_options();

/// The options of any suite: all that are not about steps or profiles.
OptionSpecs basic_run_options();

/// Returns a plan with its destination and labels, and no cases yet.
Plan read_run_options(const Options& options, Problems& problems);

Engine read_engine(const Options& options);
OptionSpec python_option();

/// Returns a case with no subject or settings yet: its engine, pacing, profiling, metrics and
/// limits.
CaseSpec read_case_options(const Options& options, Problems& problems);

/// Applies --filter and --skip, after checking that no two cases share an id.
void select_cases(std::vector<CaseSpec>& cases, const Options& options);

}  // namespace userbench
