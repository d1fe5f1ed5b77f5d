#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "results/result.hpp"

namespace userbench {

/// A figure that a process's samples give.
struct MetricKind {
  /// In --metrics.
  std::string_view option;
  /// In a per-process file.
  std::string_view process_key;
  /// After "<case id>_" in the summary.
  std::string_view suffix;
  std::string_view unit;
  Better better;
  /// The percentile of step time that it is, or 0.
  int percentile;
  std::optional<double> (*of)(const ProcessSamples& samples, double batch_size);
};

std::span<const MetricKind> metric_kinds();

/// `option` must name one.
const MetricKind& metric_kind(std::string_view option);

struct MetricChoice {
  /// Options of metric kinds.
  std::vector<std::string> kinds;
  /// Also list each step's latency and throughput.
  bool per_step = false;
};

/// The mean over the case's processes, as TorchBench combines them, and empty unless all have it.
/// A tail percentile is of all their steps together, and throughput is summed over instances.
std::optional<double> case_figure(const CaseResult& result, const MetricKind& kind);

/// A finished case's entries for the summary.
std::vector<Metric> case_metrics(const CaseResult& result, const MetricChoice& choice);

/// The entries for the file of one of its processes.
std::vector<Metric> process_metrics(const CaseResult& result, const ProcessSamples& process,
                                    const MetricChoice& choice);

}  // namespace userbench
