#pragma once

#include <string>
#include <vector>

#include "base/errors.hpp"
#include "os/input/options.hpp"
#include "run/plan.hpp"

// From options to the planned cases of microbenchmarks.
namespace userbench {

/// A case, before the options say how it is measured.
struct Microbenchmark {
  Subject subject;
  Settings settings;
};

/// Returns the options of any suite and those of the tool. A Timer's options include --callgrind.
OptionSpecs microbenchmark_options(const Method& defaults);

/// Returns a spec for each case and each thread count.
std::vector<CaseSpec> plan_microbenchmarks(const std::vector<Microbenchmark>& cases,
                                           const Options& options, const Method& defaults);

/// Applies --benchmark_filter, which is a regular expression.
void filter_as_google_benchmark(std::vector<CaseSpec>& cases, const Options& options);

/// Google Benchmark's flags have underscores, where ours have hyphens.
std::string with_our_spelling(std::string word);

}  // namespace userbench
