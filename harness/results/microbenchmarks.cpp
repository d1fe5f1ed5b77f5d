#include "results/microbenchmarks.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/statistics.hpp"
#include "base/text_table.hpp"
#include "base/units.hpp"
#include "present/result/cells.hpp"

namespace userbench {
namespace {

struct Figures {
  std::optional<double> latency_ms;
  std::optional<double> gflops;
  std::optional<double> bandwidth;
  std::optional<double> instructions;
};

Figures figures_of(const CaseResult& entry) {
  Figures figures;
  if (entry.status != Status::kOk) return figures;
  std::vector<double> medians;
  std::vector<double> counts;
  for (const ProcessSamples& process : entry.processes) {
    if (!process.steps_ms.empty()) medians.push_back(median(process.steps_ms));
    if (const std::optional<InstructionCounts>& counted = process.instructions)
      counts.push_back(counted->per_run(counted->total));
  }
  if (!counts.empty()) figures.instructions = median(counts);
  if (medians.empty()) return figures;
  figures.latency_ms = mean(medians);
  const auto billions_a_second = [&](std::optional<double> work) {
    return work ? std::optional(*work / *figures.latency_ms / 1e6) : std::nullopt;
  };
  figures.gflops = billions_a_second(entry.processes.front().flops);
  figures.bandwidth = billions_a_second(entry.processes.front().bytes);
  return figures;
}

std::string cell(std::optional<double> figure) { return figure ? format_significant(*figure) : ""; }

}  // namespace

bool has_microbenchmarks(const Result& result) {
  return std::ranges::any_of(result.cases, [](const CaseResult& entry) {
    return !entry.processes.empty() &&
           (entry.processes.front().runs_per_step || entry.processes.front().instructions);
  });
}

const InstructionCounts* counts_of(const CaseResult& entry) {
  for (const ProcessSamples& process : entry.processes) {
    if (process.instructions) return &*process.instructions;
  }
  return nullptr;
}

std::vector<Metric> microbenchmark_metrics(const CaseResult& entry, const std::string& prefix) {
  std::vector<Metric> metrics;
  const auto add = [&](const std::string& quantity, std::optional<double> figure,
                       const char* unit) {
    const Better better = is_work_rate(quantity) ? Better::kHigher : Better::kLower;
    if (figure)
      metrics.push_back({.key = prefix + quantity,
                         .value = *figure,
                         .info = MetricInfo{entry.id, unit, better, quantity}});
  };
  const Figures figures = figures_of(entry);
  add("latency", figures.latency_ms, "ms");
  add("gflops", figures.gflops, "GFLOP/s");
  add("bandwidth", figures.bandwidth, "GB/s");
  add(std::string(kInstructions), figures.instructions, "instructions");
  return metrics;
}

std::string microbenchmark_table(const Result& result) {
  constexpr auto kLeft = TextTable::Align::kLeft;
  TextTable table({{"Case", kLeft},
                   {"Status", kLeft},
                   {"Threads"},
                   {"Median"},
                   {"IQR"},
                   {"GFLOP/s"},
                   {"GB/s"},
                   {"Instructions"},
                   {"ISA", kLeft}});
  for (const CaseResult& entry : result.cases) {
    const Figures figures = figures_of(entry);
    table.add_row({entry.id, status_cell(result, entry), setting_cell(entry, "threads"),
                   figures.latency_ms ? format_duration(*figures.latency_ms) : "",
                   figures.latency_ms ? spread_cell(entry.steps_ms()) : "", cell(figures.gflops),
                   cell(figures.bandwidth), cell(figures.instructions),
                   figures.instructions ? counts_of(entry)->isa : ""});
  }
  return table.render();
}

}  // namespace userbench
