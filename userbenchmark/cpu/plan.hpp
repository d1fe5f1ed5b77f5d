#pragma once

#include <vector>

#include "base/errors.hpp"
#include "run/options/suite_file.hpp"
#include "run/plan.hpp"

namespace userbench::cpu {

OptionSpecs options();

/// One case for each model, test, batch size and thread count.
std::vector<PlannedCase> plan_cases(const SuiteFile& file, const Options& flags,
                                    Problems& problems);

}  // namespace userbench::cpu
