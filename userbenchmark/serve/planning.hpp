#pragma once

#include "userbenchmark/suite.hpp"

namespace userbench::serve {

OptionSpecs serve_options();

std::vector<CaseSpec> plan_services(const SuiteFile& file, const Options& flags,
                                    Problems& problems);

}  // namespace userbench::serve
