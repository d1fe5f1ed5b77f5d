#include "analysis/compare/artifacts.hpp"

#include <cmath>

#include "base/statistics.hpp"

namespace userbench {
namespace {

/// The logarithms of one side's values, as they are stored and by the former definition.
struct BothDefinitions {
  std::vector<double> stored;
  std::vector<double> former;
  std::size_t stored_as_former = 0;

  explicit BothDefinitions(std::span<const Reading> readings) {
    for (const Reading& reading : readings) {
      const double value = reading.number().value_or(0);
      if (value <= 0) continue;
      stored.push_back(std::log(value));
      const Metric& metric = *reading.metric;
      stored_as_former += metric.is_former ? 1 : 0;
      if (const double own = metric.is_former ? value : metric.former_value.value_or(0); own > 0)
        former.push_back(std::log(own));
    }
  }
};

bool is_mere_redefinition(std::span<const Reading> before, std::span<const Reading> after,
                          double threshold) {
  const BothDefinitions first(before);
  const BothDefinitions second(after);
  const std::size_t former = first.stored_as_former + second.stored_as_former;
  if (former == 0 || former == first.stored.size() + second.stored.size()) return false;
  if (first.former.empty() || second.former.empty()) return true;
  const double shown = median(second.stored) - median(first.stored);
  const double real = (median(second.former) - median(first.former)) * (shown > 0 ? 1 : -1);
  // Where the definitions agree, they explain nothing.
  const bool explains_some = std::abs(shown) - real > std::log1p(threshold) / 10;
  return explains_some && real <= std::log1p(threshold);
}

std::optional<double> median_of(std::span<const Reading> readings, const auto& figure_of) {
  std::vector<double> figures;
  for (const Reading& reading : readings)
    if (const std::optional<double> figure = figure_of(reading)) figures.push_back(*figure);
  return figures.empty() ? std::nullopt : std::optional(median(figures));
}

/// The kernel maps a library's pages in pieces as large as those in which it cached the file. So
/// whoever read the file last decides how much of it is resident.
bool is_mere_file_cache(std::span<const Reading> before, std::span<const Reading> after,
                        double threshold) {
  // Such a shift makes the heap's own luck look like a step too.
  constexpr double kWidestLuck = 0.2;
  const auto files = [](const Reading& own) { return own.metric->libraries; };
  const auto whole = [](const Reading& own) { return own.number(); };
  const std::optional<double> files_before = median_of(before, files);
  const std::optional<double> files_after = median_of(after, files);
  if (!files_before || !files_after) return false;
  const double was = median_of(before, whole).value_or(0);
  const double shown = median_of(after, whole).value_or(0) - was;
  const double from_files = (*files_after - *files_before) * (shown > 0 ? 1 : -1);
  const double allowed = std::max(was * threshold, std::min(was * kWidestLuck, from_files / 2));
  return from_files > was * threshold / 4 && std::abs(shown) - from_files <= allowed;
}

}  // namespace

std::optional<std::string> artifact_between(std::span<const Reading> before,
                                            std::span<const Reading> after, double threshold) {
  if (is_mere_redefinition(before, after, threshold))
    return "the sides were saved under different definitions of it, which explains the gap";
  if (is_mere_file_cache(before, after, threshold))
    return "the gap is in shared libraries, of which the kernel's file cache decides how much is "
           "resident";
  return std::nullopt;
}

}  // namespace userbench
