#pragma once

#include "userbenchmark/suite.hpp"

// What the suites that run a model in eval in their own way take over from this one.
namespace userbench::cpu {

Suite suite();

/// Returns this suite's options for eval, without those `left_out`, and with these `helps`.
OptionSpecs options_for_eval(std::vector<std::string> left_out,
                             const std::map<std::string, std::string>& helps);

/// Plans the cases of those options. A built-in model has a batch of 1, and of this suite's metrics
/// they keep only the memory.
std::vector<CaseSpec> plan_evals(SuiteFile file, const Options& flags, Problems& problems);

/// Replaces each case by a copy for each value of an option, which becomes a setting and a flag. A
/// value that `read` makes null is the default, and becomes neither.
void vary_setting(std::vector<CaseSpec>& cases, const Options& options, const std::string& key,
                  const std::function<Scalar(const Value&)>& read);

}  // namespace userbench::cpu
