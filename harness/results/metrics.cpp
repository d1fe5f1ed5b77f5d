#include "results/metrics.hpp"

#include "base/statistics.hpp"

namespace userbench {
namespace {

constexpr double kBytesInGigabyte = 1e9;

std::optional<double> median_if_any(std::span<const double> samples) {
  return samples.empty() ? std::nullopt : std::optional(median(samples));
}

/// TorchBench combines processes by their mean too. Counted processes have no times, so they are
/// passed over; any other process without the figure leaves the case without it.
std::optional<double> mean_of_processes(const CaseResult& entry, const auto& figure_of) {
  std::vector<double> figures;
  for (const ProcessSamples& process : entry.good_processes()) {
    if (process.instructions) continue;
    const std::optional<double> figure = std::invoke(figure_of, process);
    if (!figure) return std::nullopt;
    figures.push_back(*figure);
  }
  return figures.empty() ? std::nullopt : std::optional(mean(figures));
}

template <auto kMember>
std::optional<double> recorded(const CaseResult& entry) {
  return mean_of_processes(entry, kMember);
}

std::optional<double> latency(const CaseResult& entry) {
  return mean_of_processes(
      entry, [](const ProcessSamples& process) { return median_if_any(process.steps_ms); });
}

/// A microbenchmark's steps are already means, so its latency says the same.
std::optional<double> sustained(const CaseResult& entry) {
  return mean_of_processes(entry, [](const ProcessSamples& process) {
    return process.steps_ms.empty() || process.runs_per_step
               ? std::nullopt
               : std::optional(mean(process.steps_ms));
  });
}

std::vector<double> step_throughputs(const CaseResult& entry) {
  std::vector<double> rates;
  const auto usual = static_cast<double>(entry.settings.batch_size.value_or(1));
  for (const ProcessSamples& process : entry.good_processes()) {
    for (std::size_t step = 0; step < process.steps_ms.size(); ++step) {
      const double samples = step < process.batch_sizes.size() ? process.batch_sizes[step] : usual;
      rates.push_back(samples * 1e3 / process.steps_ms[step]);
    }
  }
  return rates;
}

/// Instances run side by side, so their throughputs add up.
std::optional<double> summed_rate(const CaseResult& entry, const auto& rate_of) {
  const std::optional<double> each = mean_of_processes(entry, [&](const ProcessSamples& process) {
    return process.steps_ms.empty() || !entry.settings.batch_size
               ? std::nullopt
               : std::optional<double>(rate_of(process));
  });
  return each ? std::optional(*each * static_cast<double>(entry.instance_count())) : std::nullopt;
}

std::optional<double> throughput(const CaseResult& entry) {
  return summed_rate(entry, [&](const ProcessSamples& process) {
    return samples_per_step(process, entry.settings) * 1e3 / mean(process.steps_ms);
  });
}

/// This is TorchBench's definition too.
std::optional<double> median_step_throughput(const CaseResult& entry) {
  return summed_rate(entry, [&](const ProcessSamples& process) {
    return static_cast<double>(entry.settings.batch_size.value_or(1)) * 1e3 /
           median(process.steps_ms);
  });
}

template <bool kCountsChildren>
std::optional<double> peak_gigabytes(const CaseResult& entry) {
  return mean_of_processes(entry, [](const ProcessSamples& process) -> std::optional<double> {
    if (!process.peak_rss_bytes) return std::nullopt;
    const std::int64_t children = kCountsChildren ? process.children_peak_bytes : 0;
    return static_cast<double>(*process.peak_rss_bytes + children) / kBytesInGigabyte;
  });
}

/// A tail percentile is taken over the steps of all processes together.
template <int kPercentile>
std::optional<double> tail_latency(const CaseResult& entry) {
  const std::vector<double> steps_ms = entry.steps_ms();
  return steps_ms.empty() ? std::nullopt : std::optional(quantile(steps_ms, kPercentile / 100.0));
}

template <auto kWork>
std::optional<double> billions_a_second(const CaseResult& entry) {
  const std::optional<double> work = recorded<kWork>(entry);
  const std::optional<double> ms = work ? latency(entry) : std::nullopt;
  return work && ms ? std::optional(*work / *ms / 1e6) : std::nullopt;
}

std::optional<double> compile_time(const CaseResult& entry) {
  return mean_of_processes(entry, [](const ProcessSamples& process) {
    return process.compilation ? std::optional(process.compilation->ms) : std::nullopt;
  });
}

std::optional<double> instructions(const CaseResult& entry) {
  std::vector<double> counts;
  for (const ProcessSamples& process : entry.processes) {
    if (const auto& counted = process.instructions)
      counts.push_back(counted->per_run(counted->total));
  }
  return median_if_any(counts);
}

constexpr auto kMetricKinds = std::to_array<MetricKind>({
    {"latencies", quantity::kLatency, "ms", Better::kLower, latency},
    {"throughputs", quantity::kThroughput, "samples/s", Better::kHigher, throughput, 0,
     median_step_throughput},
    {"cpu_peak_mem", quantity::kPeakMemory, "GB", Better::kLower, peak_gigabytes<true>, 0,
     peak_gigabytes<false>},
    {"sustained", quantity::kSustained, "ms", Better::kLower, sustained},
    {"p95", "p95", "ms", Better::kLower, tail_latency<95>, 95},
    {"p99", "p99", "ms", Better::kLower, tail_latency<99>, 99},
    {"load", "load", "ms", Better::kLower, recorded<&ProcessSamples::load_ms>},
    {"first_step", "first_step", "ms", Better::kLower, recorded<&ProcessSamples::first_step_ms>},
    {"compile", "compile", "ms", Better::kLower, compile_time},
    {"", quantity::kGigaflops, "GFLOP/s", Better::kHigher,
     billions_a_second<&ProcessSamples::flops>},
    {"", quantity::kBandwidth, "GB/s", Better::kHigher, billions_a_second<&ProcessSamples::bytes>},
    {"", quantity::kInstructions, "instructions", Better::kLower, instructions},
});

std::vector<Metric> metrics_under(const std::string& prefix, const CaseResult& entry,
                                  const MetricChoice& choice) {
  std::vector<Metric> metrics;
  const auto add = [&](std::string_view name, std::optional<double> figure, MetricInfo info) {
    if (figure) metrics.push_back({prefix + std::string(name), *figure, {}, std::move(info)});
  };
  for (const std::string& option : choice.kinds) {
    const MetricKind& kind = metric_kind(option);
    const std::optional<double> figure = kind.of(entry);
    add(kind.name, figure, kind.info(entry.id));
    if (figure && kind.former != nullptr) metrics.back().former_value = kind.former(entry);
    if (const auto bytes = recorded<&ProcessSamples::library_bytes>(entry);
        figure && bytes && kind.name == quantity::kPeakMemory)
      metrics.back().libraries = *bytes / kBytesInGigabyte;
  }
  for (const MetricKind& kind : kMetricKinds)
    if (kind.option.empty()) add(kind.name, kind.of(entry), kind.info(entry.id));
  const auto common = std::ssize(metrics);
  for (const Series& series : own_series(entry)) {
    const auto its_median = [&](const ProcessSamples& process) {
      const auto own = std::ranges::find(process.series, series.name, &Series::name);
      return own == process.series.end() ? std::nullopt : median_if_any(own->samples);
    };
    add(series.name, mean_of_processes(entry, its_median),
        {entry.id, series.unit, series.better, series.quantity});
  }
  // The first metric is the primary one, which is never a suite's memory.
  if (!has_item(choice.kinds, "latencies")) std::ranges::rotate(metrics, metrics.begin() + common);
  if (!choice.per_step) return metrics;
  for (const auto& [name, samples] : {std::pair{quantity::kLatency, entry.steps_ms()},
                                      {quantity::kThroughput, step_throughputs(entry)}}) {
    const MetricKind& kind = metric_kind(name);
    metrics.push_back(
        {fmt::format("{}iter_{}", prefix, kind.option), {}, samples, kind.info(entry.id)});
  }
  return metrics;
}

}  // namespace

std::span<const MetricKind> metric_kinds() { return kMetricKinds; }

const MetricKind& metric_kind(std::string_view name) {
  const auto* found = std::ranges::find_if(kMetricKinds, [&](const MetricKind& kind) {
    return kind.name == name || kind.option == name;
  });
  return kMetricKinds.at(static_cast<std::size_t>(found - kMetricKinds.begin()));
}

bool was_redefined(const MetricInfo& info) {
  const MetricKind* kind = find_item(kMetricKinds, info.quantity, &MetricKind::name);
  return kind != nullptr && kind->former != nullptr && kind->unit == info.unit;
}

double samples_per_step(const ProcessSamples& process, const Settings& settings) {
  return process.batch_sizes.empty() ? static_cast<double>(settings.batch_size.value_or(1))
                                     : mean(process.batch_sizes);
}

Series peak_memory_series(std::int64_t bytes) {
  return {quantity::kPeakMemory,
          quantity::kPeakMemory,
          "GB",
          Better::kLower,
          {static_cast<double>(bytes) / kBytesInGigabyte}};
}

Series throughput_series(double samples_per_second) {
  const MetricInfo info = metric_kind(quantity::kThroughput).info("");
  return {info.quantity, info.quantity, info.unit, info.better, {samples_per_second}};
}

Series allocated_series(std::int64_t bytes_per_step) {
  return {quantity::kAllocated,
          quantity::kAllocated,
          "MB",
          Better::kLower,
          {static_cast<double>(bytes_per_step) / 1e6}};
}

std::vector<Series> own_series(const CaseResult& entry) {
  std::vector<Series> all;
  for (const ProcessSamples& process : entry.good_processes()) append_series(all, process.series);
  return all;
}

std::vector<Metric> case_metrics(const CaseResult& entry, const MetricChoice& choice) {
  return metrics_under(entry.id + '_', entry, choice);
}

std::vector<Metric> process_metrics(const CaseResult& entry, const ProcessSamples& process,
                                    const MetricChoice& choice) {
  std::vector<Metric> metrics =
      metrics_under("", {.settings = entry.settings, .processes = {process}}, choice);
  // TorchBench's per-process files spell this one key as its option.
  for (Metric& metric : metrics)
    if (metric.key == quantity::kPeakMemory) metric.key = metric_kind(metric.key).option;
  return metrics;
}

}  // namespace userbench
