#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "results/result.hpp"

// The figures of cases that were timed in blocks, or counted.
namespace userbench {

inline constexpr std::string_view kInstructions = "instructions";

/// In the folder of a run, whose summary has the same figures.
inline constexpr std::string_view kNativeReportName = "google_benchmark.native.json";

/// Whether a quantity is a fixed amount of work over the latency, and so says nothing new.
inline bool is_work_rate(std::string_view quantity) {
  return quantity == "gflops" || quantity == "bandwidth";
}

bool has_microbenchmarks(const Result& result);

/// Those of the case's first counted process, or null.
const InstructionCounts* counts_of(const CaseResult& entry);

/// Each key is `prefix` and a quantity.
std::vector<Metric> microbenchmark_metrics(const CaseResult& entry, const std::string& prefix);

/// A row for each case.
std::string microbenchmark_table(const Result& result);

}  // namespace userbench
