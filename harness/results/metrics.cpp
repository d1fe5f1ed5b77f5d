#include "results/metrics.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "base/statistics.hpp"

namespace userbench {
namespace {

std::vector<double> throughputs(std::vector<double> steps_ms, double batch_size) {
  for (double& step : steps_ms) step = batch_size * 1e3 / step;
  return steps_ms;
}

template <int kPercentile>
std::optional<double> step_percentile(const ProcessSamples& samples, double /*batch_size*/) {
  if (samples.steps_ms.empty()) return std::nullopt;
  return quantile(samples.steps_ms, kPercentile / 100.0);
}

std::optional<double> throughput(const ProcessSamples& samples, double batch_size) {
  if (samples.steps_ms.empty()) return std::nullopt;
  return median(throughputs(samples.steps_ms, batch_size));
}

std::optional<double> peak_gigabytes(const ProcessSamples& samples, double /*batch_size*/) {
  if (!samples.peak_rss_bytes) return std::nullopt;
  return static_cast<double>(*samples.peak_rss_bytes) / 1e9;
}

template <std::optional<double> ProcessSamples::* kMember>
std::optional<double> recorded(const ProcessSamples& samples, double /*batch_size*/) {
  return samples.*kMember;
}

constexpr auto kKinds = std::to_array<MetricKind>({
    {"latencies", "latency", "latency", "ms", Better::kLower, 0, step_percentile<50>},
    {"throughputs", "throughput", "throughput", "samples/s", Better::kHigher, 0, throughput},
    {"cpu_peak_mem", "cpu_peak_mem", "cmem", "GB", Better::kLower, 0, peak_gigabytes},
    {"p95", "p95", "p95", "ms", Better::kLower, 95, step_percentile<95>},
    {"p99", "p99", "p99", "ms", Better::kLower, 99, step_percentile<99>},
    {"load", "load", "load", "ms", Better::kLower, 0, recorded<&ProcessSamples::load_ms>},
    {"first_step", "first_step", "first_step", "ms", Better::kLower, 0,
     recorded<&ProcessSamples::first_step_ms>},
});

double batch_size_of(const CaseResult& result) {
  return static_cast<double>(field<std::int64_t>(result.settings, "batch_size").value_or(1));
}

void add_per_step_metrics(std::vector<Metric>& metrics, const std::string& prefix,
                          const CaseResult& result, const std::vector<double>& steps_ms) {
  const auto add = [&](const MetricKind& kind, std::vector<double> series) {
    metrics.push_back({.key = fmt::format("{}iter_{}", prefix, kind.option),
                       .series = std::move(series),
                       .info = MetricInfo{result.id, std::string(kind.unit), kind.better}});
  };
  add(metric_kind("latencies"), steps_ms);
  add(metric_kind("throughputs"), throughputs(steps_ms, batch_size_of(result)));
}

}  // namespace

std::span<const MetricKind> metric_kinds() { return kKinds; }

const MetricKind& metric_kind(std::string_view option) {
  const auto* found = std::ranges::find(kKinds, option, &MetricKind::option);
  return kKinds.at(static_cast<std::size_t>(found - kKinds.begin()));
}

std::optional<double> case_figure(const CaseResult& result, const MetricKind& kind) {
  if (kind.percentile > 0) return kind.of({.steps_ms = result.steps_ms()}, 1);
  std::vector<double> figures;
  for (const ProcessSamples& process : result.processes) {
    const std::optional<double> figure = kind.of(process, batch_size_of(result));
    if (!figure) return std::nullopt;
    figures.push_back(*figure);
  }
  if (figures.empty()) return std::nullopt;
  const bool adds_up = kind.suffix == "throughput";
  return mean(figures) * static_cast<double>(adds_up ? result.instance_count() : 1);
}

std::vector<Metric> case_metrics(const CaseResult& result, const MetricChoice& choice) {
  std::vector<Metric> metrics;
  for (const std::string& option : choice.kinds) {
    const MetricKind& kind = metric_kind(option);
    if (const std::optional<double> figure = case_figure(result, kind)) {
      metrics.push_back({.key = fmt::format("{}_{}", result.id, kind.suffix),
                         .value = *figure,
                         .info = MetricInfo{result.id, std::string(kind.unit), kind.better}});
    }
  }
  if (choice.per_step) add_per_step_metrics(metrics, result.id + "_", result, result.steps_ms());
  return metrics;
}

std::vector<Metric> process_metrics(const CaseResult& result, const ProcessSamples& process,
                                    const MetricChoice& choice) {
  std::vector<Metric> metrics;
  for (const std::string& option : choice.kinds) {
    const MetricKind& kind = metric_kind(option);
    if (const std::optional<double> figure = kind.of(process, batch_size_of(result))) {
      metrics.push_back({.key = std::string(kind.process_key), .value = *figure});
    }
  }
  if (choice.per_step) add_per_step_metrics(metrics, "", result, process.steps_ms);
  return metrics;
}

}  // namespace userbench
