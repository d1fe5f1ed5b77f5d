#include "present/export/formats.hpp"

#include "present/comparison/text.hpp"

namespace userbench {
namespace {

constexpr auto kFormats = std::to_array<ExportFormat>({
    {"csv", true, to_csv},
    {"markdown", true, to_markdown, render_comparison_markdown},
    {"junit", true, to_junit, comparison_to_junit},
    {"google-benchmark", true, to_google_benchmark},
    {"github-smaller", false, [](const Result& run) { return to_github(run, Better::kLower); }},
    {"github-bigger", false, [](const Result& run) { return to_github(run, Better::kHigher); }},
    {"bencher", false, to_bencher},
    {"pytorch-hud", true, to_pytorch_hud},
    {"torchbench", false, nullptr, nullptr, to_torchbench},
});

}  // namespace

std::span<const ExportFormat> export_formats() { return kFormats; }

std::optional<double> Figure::nanoseconds() const {
  for (const auto& [unit, factor] : {std::pair{"ns", 1.0}, {"us", 1e3}, {"ms", 1e6}, {"s", 1e9}})
    if (info().unit == unit) return value * factor;
  return std::nullopt;
}

std::vector<Figure> figures_of(const CaseResult& entry) {
  std::vector<Figure> figures;
  for (const Metric& metric : entry.metrics) {
    const double* value = std::get_if<double>(&metric.value);
    if (value != nullptr) figures.push_back({&metric, *value});
  }
  return figures;
}

}  // namespace userbench
