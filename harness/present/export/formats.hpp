#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "analysis/compare/comparison.hpp"
#include "results/result.hpp"

namespace userbench {

/// The text of each file, by its path within a folder.
using ExportedFiles = std::map<std::string, std::string>;

struct ExportFormat {
  std::string_view name;
  /// Whether it has a way to say that a case failed.
  bool shows_failures;

  std::string (*of_result)(const Result& result);
  /// This is null if the format has no form for a comparison.
  std::string (*of_comparison)(const Comparison& comparison) = nullptr;
  /// A format that is a folder has this in place of `of_result`.
  ExportedFiles (*files_of_result)(const Result& result) = nullptr;
};

std::span<const ExportFormat> export_formats();

/// A metric whose value is a number.
struct Figure {
  const Metric* metric;
  double value;

  [[nodiscard]] const MetricInfo& info() const { return metric->info; }
  /// Returns nothing unless the figure is a time.
  [[nodiscard]] std::optional<double> nanoseconds() const;
};

std::vector<Figure> figures_of(const CaseResult& entry);

std::string to_csv(const Result& result);
std::string to_markdown(const Result& result);
std::string to_junit(const Result& result);
std::string comparison_to_junit(const Comparison& comparison);
std::string to_google_benchmark(const Result& result);
/// github-action-benchmark judges a whole file in one direction.
std::string to_github(const Result& result, Better better);
std::string to_bencher(const Result& result);
std::string to_pytorch_hud(const Result& result);
/// The layout that TorchBench's cpu_utils.analyze reads.
ExportedFiles to_torchbench(const Result& result);

}  // namespace userbench
