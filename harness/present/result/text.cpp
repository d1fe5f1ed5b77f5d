#include "present/result/text.hpp"

#include "base/ranges.hpp"
#include "base/sequences.hpp"
#include "base/statistics.hpp"
#include "base/text.hpp"
#include "base/text_table.hpp"
#include "base/units.hpp"
#include "os/console.hpp"
#include "present/comparison/wording.hpp"
#include "present/explanation/text.hpp"
#include "present/race/text.hpp"
#include "present/result/loads.hpp"
#include "results/metrics.hpp"

namespace userbench {
namespace {

constexpr auto kLeft = TextTable::Align::kLeft;

std::string heading(const Result& result) {
  std::vector<std::string> parts{result.name};
  if (const auto version = field<std::string>(result.environment, "pytorch_version"))
    parts.push_back("PyTorch " + *version);
  if (const auto version = field<std::string>(result.environment, "onnxruntime_version"))
    parts.push_back("ONNX Runtime " + *version);
  for (const CaseResult& entry : result.cases) {
    const auto gpu = field<std::string>(entry.settings.others, "gpu");
    if (gpu && !has_item(parts, *gpu)) parts.push_back(*gpu);
  }
  for (const char* key : {"cpu_model", "timestamp"})
    if (const auto value = field<std::string>(result.environment, key)) parts.push_back(*value);
  if (result.shard)
    parts.push_back(fmt::format("shard {}/{}", result.shard->index, result.shard->count));
  return printable(join(parts, ", ")) + '\n';
}

std::string count_cell(std::optional<std::int64_t> count) {
  return count ? fmt::to_string(*count) : "";
}

/// Returns the cell of a metric that the case has, or an empty one.
std::string metric_cell(const CaseResult& entry, std::string_view name) {
  const std::string key = fmt::format("{}_{}", entry.id, name);
  for (const Metric& metric : entry.metrics) {
    const double* value = std::get_if<double>(&metric.value);
    if (metric.key == key && value != nullptr) return format_quantity(*value, metric.info.unit);
  }
  return "";
}

std::vector<std::string> measured_cells(const CaseResult& entry) {
  // A saved value is shown as it is, since its definition may have changed.
  const auto figure = [&](const char* name) -> std::optional<double> {
    for (const Metric& metric : entry.metrics)
      if (metric.is_former && metric.info.quantity == name &&
          std::holds_alternative<double>(metric.value))
        return std::get<double>(metric.value);
    return metric_kind(name).of(entry);
  };
  const auto number_cell = [&](const char* name) {
    return figure(name) ? format_significant(*figure(name)) : "";
  };
  const std::optional<double> latency = figure(quantity::kLatency);
  const std::optional<double> gigabytes = figure(quantity::kPeakMemory);
  const std::optional<double> compile_ms = figure("compile");
  const std::vector<double> steps = entry.steps_ms();
  auto processes = entry.good_processes();
  const ProcessSamples& last = processes.back();
  // A microbenchmark's steps are means of blocks, whose number and tails say nothing.
  const bool has_steps = latency && !last.runs_per_step;
  const auto percentile_cell = [&](int percentile) -> std::string {
    if (!has_steps || steps.size() < samples_for_percentile(percentile)) return "";
    return format_duration(quantile(steps, percentile / 100.0), *latency);
  };
  return {has_steps ? fmt::to_string(steps.size()) : "", latency ? format_duration(*latency) : "",
          metric_cell(entry, quantity::kSustained),
          steps.size() < kSamplesForQuartiles
              ? ""
              : fmt::format("{:.1f}%", 100 * relative_spread(steps)),
          percentile_cell(90), percentile_cell(95), percentile_cell(99),
          std::ranges::all_of(last.series, is_of_device, &Series::name)
              ? number_cell(quantity::kThroughput)
              : "",
          gigabytes ? format_bytes(*gigabytes * 1e9) : "",
          // Load and first-step times are shown only when they were asked for.
          metric_cell(entry, "load"), metric_cell(entry, "first_step"),
          compile_ms ? format_duration(*compile_ms) : "",
          entry.accuracy ? fmt::format("{:.2g}", entry.accuracy->relative_error) : "",
          number_cell(quantity::kGigaflops), number_cell(quantity::kBandwidth),
          number_cell(quantity::kInstructions),
          entry.counts() == nullptr ? "" : entry.counts()->isa, has_steps ? last.stop_reason : ""};
}

std::string render_cases(const Result& result) {
  if (result.cases.empty()) return "No cases.\n";
  std::string reasons;
  for (const CaseResult& entry : result.cases) {
    for (const std::string& note : notes_on(entry))
      reasons += printable(fmt::format("{}: {}", entry.id, note)) + '\n';
    if (entry.error.empty()) continue;
    reasons += printable(fmt::format("{}: {}: {}", entry.id, to_string(entry.status),
                                     join(split(entry.error, '\n'), " "))) +
               '\n';
  }
  const TextTable table = cases_table(result).fitted(
      terminal_width(),
      {"Stop", "p90", "p95", "Steps", "Threads", "Batch", "compute", "mean", "Median", "IQR"});
  return table.render() + (reasons.empty() ? "" : '\n' + reasons);
}

std::string render_metrics(const Result& result) {
  const TextTable table = metrics_table(result.cases);
  return table.rows().empty() ? "No metrics.\n" : table.fitted(terminal_width()).render();
}

}  // namespace

TextTable cases_table(const Result& result) {
  std::vector<TextTable::Column> columns{
      {"Case", kLeft}, {"Status", kLeft}, {"Batch"}, {"Instances"}, {"Threads"}};
  std::vector<std::string> own_names;
  for (const CaseResult& entry : result.cases) {
    for (const Series& series : own_series(entry)) {
      if (!has_item(own_names, series.name))
        columns.push_back({own_names.emplace_back(series.name)});
    }
  }
  columns.insert(columns.end(), {{"Steps"},
                                 {"Median"},
                                 {"Sustained"},
                                 {"IQR"},
                                 {"p90"},
                                 {"p95"},
                                 {"p99"},
                                 {"Samples/s"},
                                 {"Peak memory"},
                                 {"Load"},
                                 {"First step"},
                                 {"Compile"},
                                 {"Rel. error"},
                                 {"GFLOP/s"},
                                 {"GB/s"},
                                 {"Instructions"},
                                 {"ISA", kLeft},
                                 {"Stop", kLeft}});
  TextTable table(columns);
  const bool succeeded = result.succeeded();
  for (const CaseResult& entry : result.cases) {
    std::vector<std::string> row{
        entry.id,
        succeeded && entry.status == Status::kOk ? "" : std::string(to_string(entry.status)),
        count_cell(entry.settings.batch_size), count_cell(entry.settings.instances),
        count_cell(entry.settings.threads)};
    for (const std::string& name : own_names) row.push_back(metric_cell(entry, name));
    if (entry.was_timed()) row += measured_cells(entry);
    table.add_row(row);
  }
  return table;
}

TextTable metrics_table(std::span<const CaseResult> cases) {
  TextTable table({{"Metric", kLeft}, {"Value"}});
  for (const Metric& metric :
       cases | std::views::transform(&CaseResult::metrics) | std::views::join) {
    if (const double* number = std::get_if<double>(&metric.value)) {
      table.add_row({metric.key, format_quantity(*number, metric.info.unit)});
    } else if (metric.samples) {
      table.add_row({metric.key, format_count(metric.samples->size(), "value")});
    } else {
      table.add_row({metric.key, to_text(metric.value)});
    }
  }
  return table;
}

std::vector<std::string> notes_on(const CaseResult& entry) {
  std::vector<std::string> notes = entry.notes;
  if (entry.longest_period)
    notes.push_back(describe_period(*entry.longest_period, entry.epoch_steps));
  return notes;
}

std::string render_result(const Result& result) {
  if (result.race) return heading(result) + render_race(*result.race, result.view);
  std::string text;
  for (const CaseResult& entry : result.cases) {
    if (!entry.profile) continue;
    text += fmt::format("Profile of {}, step{} {}\n{}\n", printable(entry.id),
                        entry.profile->steps.size() == 1 ? "" : "s",
                        format_ranges(entry.profile->steps),
                        render_profile(*entry.profile, result.view, terminal_width()));
  }
  text += heading(result);
  if (result.producer != Producer::kUserbench) return text + render_metrics(result);
  text += render_cases(result) + render_loads(result);
  for (const CaseResult& entry : result.cases) {
    if (!entry.profile) continue;
    Observation seen = observe_case(entry, result.environment_of(entry));
    seen.blocks = result.view.blocks();
    text += render_top_findings(seen);
  }
  return text;
}

void print_warnings(const Result& result) {
  for (const CaseResult& entry : result.cases)
    for (const std::string& warning : entry.warnings) print_warning("{}: {}", entry.id, warning);
}

}  // namespace userbench
