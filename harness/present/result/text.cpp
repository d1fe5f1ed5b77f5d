#include "present/result/text.hpp"

#include <fmt/format.h>

#include "base/ranges.hpp"
#include "base/statistics.hpp"
#include "base/text.hpp"
#include "base/text_table.hpp"
#include "base/units.hpp"
#include "os/console.hpp"
#include "present/result/cells.hpp"
#include "results/metrics.hpp"
#include "results/microbenchmarks.hpp"

namespace userbench {
namespace {

constexpr auto kLeft = TextTable::Align::kLeft;

std::string heading(const Result& result) {
  std::vector<std::string> parts{result.name};
  if (const auto version = field<std::string>(result.environment, "pytorch_version")) {
    parts.push_back("PyTorch " + *version);
  }
  for (const char* key : {"cpu_model", "timestamp"}) {
    if (const auto value = field<std::string>(result.environment, key)) parts.push_back(*value);
  }
  if (result.shard)
    parts.push_back(fmt::format("shard {}/{}", result.shard->index, result.shard->count));
  return printable(join(parts, ", ")) + '\n';
}

/// Load and first-step times are shown only when they were asked for.
std::string requested_cell(const Result& result, const CaseResult& entry, std::string_view suffix) {
  const std::string key = fmt::format("{}_{}", entry.id, suffix);
  for (const Metric& metric : result.metrics) {
    const double* ms = std::get_if<double>(&metric.value);
    if (metric.key == key && ms != nullptr) return format_duration(*ms);
  }
  return "";
}

std::vector<std::string> case_row(const Result& result, const CaseResult& entry) {
  std::vector<std::string> row{
      entry.id, status_cell(result, entry), setting_cell(entry, "batch_size"),
      entry.instance_count() > 1 ? fmt::to_string(entry.instance_count()) : "",
      setting_cell(entry, "threads")};
  const std::optional<double> latency = case_figure(entry, metric_kind("latencies"));
  if (!entry.was_timed() || !latency) return row;
  const std::vector<double> steps = entry.steps_ms();
  const auto percentile_cell = [&](int percentile) -> std::string {
    if (steps.size() < samples_for_percentile(percentile)) return "";
    return format_duration(quantile(steps, percentile / 100.0), *latency);
  };
  const std::optional<double> gigabytes = case_figure(entry, metric_kind("cpu_peak_mem"));
  row.insert(row.end(),
             {fmt::to_string(steps.size()), format_duration(*latency), spread_cell(steps),
              percentile_cell(90), percentile_cell(95), percentile_cell(99),
              entry.settings.contains("batch_size")
                  ? format_significant(*case_figure(entry, metric_kind("throughputs")))
                  : "",
              gigabytes ? format_bytes(*gigabytes * 1e9) : "",
              requested_cell(result, entry, "load"), requested_cell(result, entry, "first_step"),
              entry.accuracy ? fmt::format("{:.2g}", entry.accuracy->relative_error) : "",
              entry.processes.back().stop_reason});
  return row;
}

std::string steps_table(const Result& result) {
  TextTable table({{"Case", kLeft},
                   {"Status", kLeft},
                   {"Batch"},
                   {"Instances"},
                   {"Threads"},
                   {"Steps"},
                   {"Median"},
                   {"IQR"},
                   {"p90"},
                   {"p95"},
                   {"p99"},
                   {"Samples/s"},
                   {"Peak memory"},
                   {"Load"},
                   {"First step"},
                   {"Rel. error"},
                   {"Stop", kLeft}});
  for (const CaseResult& entry : result.cases) table.add_row(case_row(result, entry));
  return table.render();
}

std::string render_cases(const Result& result) {
  if (result.cases.empty()) return "No cases.\n";
  std::string reasons;
  for (const CaseResult& entry : result.cases) {
    if (entry.error.empty()) continue;
    reasons += printable(fmt::format("{}: {}: {}", entry.id, to_string(entry.status),
                                     join(split(entry.error, '\n'), " "))) +
               '\n';
  }
  return (has_microbenchmarks(result) ? microbenchmark_table(result) : steps_table(result)) +
         (reasons.empty() ? "" : '\n' + reasons);
}

/// For other tools' files, which have nothing else.
std::string render_metrics(const Result& result) {
  TextTable table({{"Metric", kLeft}, {"Value"}});
  for (const Metric& metric : result.metrics) {
    if (const double* number = std::get_if<double>(&metric.value)) {
      table.add_row({metric.key, format_quantity(*number, metric.info ? metric.info->unit : "")});
    } else if (metric.series) {
      table.add_row({metric.key, format_count(metric.series->size(), "value")});
    } else {
      table.add_row({metric.key, to_text(metric.value)});
    }
  }
  return result.metrics.empty() ? "No metrics.\n" : table.render();
}

}  // namespace

std::string render_result(const Result& result) {
  std::string text;
  for (const CaseResult& entry : result.cases) {
    if (!entry.profile) continue;
    text += fmt::format("Profile of {}, step{} {}\n{}\n", printable(entry.id),
                        entry.profile->steps.size() == 1 ? "" : "s",
                        format_ranges(entry.profile->steps),
                        render_profile(*entry.profile, result.view));
  }
  return text + heading(result) +
         (result.producer == Producer::kUserbench ? render_cases(result) : render_metrics(result));
}

void print_warnings(const Result& result) {
  for (const CaseResult& entry : result.cases) {
    for (const std::string& warning : entry.warnings)
      print_warning(fmt::format("{}: {}", entry.id, warning));
  }
}

}  // namespace userbench
