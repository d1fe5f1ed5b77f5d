#pragma once

#include "userbenchmark/suite.hpp"

namespace userbench::serve {

OptionSpecs serve_options();

std::vector<CaseSpec> plan_services(const SuiteFile& given, const Options& flags,
                                    Problems& problems);

}  // namespace userbench::serve
