#pragma once

#include <span>

#include "base/json_fwd.hpp"
#include "results/result.hpp"

// From what processes measured to a case's metrics. Each figure is computed here and nowhere else.
namespace userbench {

/// A figure that any suite can have, as opposed to a Series that one suite defines.
struct MetricKind {
  /// Its name in --metrics. A kind without one is written whenever it was measured.
  std::string_view option;
  /// This ends the metric's key, and is its quantity.
  std::string_view name;
  std::string_view unit;
  Better better;
  /// Returns the figure of a case, or nothing if the case did not measure it.
  std::optional<double> (*of)(const CaseResult& entry);
  /// The percentile of step time that it is, or 0.
  int percentile = 0;
  /// Returns the figure as schema version 1 defined it, if that definition was another.
  std::optional<double> (*former)(const CaseResult& entry) = nullptr;

  [[nodiscard]] MetricInfo info(std::string case_id) const {
    return {std::move(case_id), std::string(unit), better, std::string(name)};
  }
};

std::span<const MetricKind> metric_kinds();

/// `name` must be a kind's name or its option.
const MetricKind& metric_kind(std::string_view name);

/// Whether a metric of this kind meant something else in schema version 1.
bool was_redefined(const MetricInfo& info);

/// Returns how many samples the process's timed steps really had, on average.
double samples_per_step(const ProcessSamples& process, const Settings& settings);

/// The series that an experiment has for a model beside its latency, with one sample each.
Series peak_memory_series(std::int64_t bytes);
Series throughput_series(double samples_per_second);
Series allocated_series(std::int64_t bytes_per_step);

struct MetricChoice {
  /// The options of the kinds to write, in order.
  std::vector<std::string> kinds{"latencies", "throughputs", "cpu_peak_mem", "sustained"};
  /// Also list each step's latency and throughput.
  bool per_step = false;

  JSON_MEMBERS(kinds, per_step)
};

/// Returns the suite's own series, each with the samples of all the case's processes.
std::vector<Series> own_series(const CaseResult& entry);

/// Returns a finished case's metrics: the chosen kinds first, and then all else that it measured.
std::vector<Metric> case_metrics(const CaseResult& entry, const MetricChoice& choice);

/// Returns the metrics of one of its processes, under the keys of a per-process file.
std::vector<Metric> process_metrics(const CaseResult& entry, const ProcessSamples& process,
                                    const MetricChoice& choice);

}  // namespace userbench
