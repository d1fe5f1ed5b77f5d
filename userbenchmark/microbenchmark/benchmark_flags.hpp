#pragma once

#include <string>
#include <vector>

#include "os/input/options.hpp"
#include "run/plan.hpp"

// The flags of Google Benchmark that act before any case runs.
namespace userbench {

/// Applies --benchmark_filter, which is a regular expression.
void filter_as_google_benchmark(std::vector<PlannedCase>& cases, const Options& options);

/// Google Benchmark's flags have underscores, where ours have hyphens.
std::string with_our_spelling(std::string word);

}  // namespace userbench
