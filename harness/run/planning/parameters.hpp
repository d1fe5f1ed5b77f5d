#pragma once

#include "os/input/options.hpp"
#include "run/case_spec.hpp"

namespace userbench {

OptionSpec parameter_option();

/// Replaces each case by a copy for each combination of the values of --param. Each value becomes a
/// setting, and an entry of Subject::parameters.
void vary_parameters(std::vector<CaseSpec>& cases, const Options& options);

}  // namespace userbench
