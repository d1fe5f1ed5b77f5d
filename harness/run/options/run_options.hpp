#pragma once

#include <string>
#include <vector>

#include "base/errors.hpp"
#include "os/input/options.hpp"
#include "run/plan.hpp"

// The options that mean the same in every suite.
namespace userbench {

OptionSpecs common_run_options();

/// A plan with no cases yet: its worker, destination and labels.
Plan read_run_options(const Options& options, Problems& problems);

/// Those of --env.
Variables worker_variables(const Options& options);

/// Those that bind a worker's OpenMP threads to cores; none if `given` says how to place them.
Variables thread_binding_variables(const Variables& given);

/// A case with no identity or workload yet: its pacing, profiling, metrics and limits.
PlannedCase read_case_options(const Options& options, Problems& problems);

/// The flags that make read_case_options() and the worker give the same again, for a shell.
std::string reproducing_flags(const PlannedCase& planned, const Options& options);

/// Applies --filter and --skip, after checking that no two cases share an id.
void select_cases(std::vector<PlannedCase>& cases, const Options& options);

}  // namespace userbench
