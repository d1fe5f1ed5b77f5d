#include "run/steps/outputs.hpp"

#include <fmt/ranges.h>

#include <cmath>

namespace userbench {
namespace {

OutputGap gap_between(const OutputSample& expected, const OutputSample& actual) {
  if (expected.shape != actual.shape || expected.values.size() != actual.values.size())
    return {.mismatch = fmt::format("shape {} against {}", expected.shape, actual.shape)};
  OutputGap gap;
  for (std::size_t i = 0; i < expected.values.size(); ++i) {
    const double before = expected.values[i];
    const double after = actual.values[i];
    if (std::isfinite(before) != std::isfinite(after))
      return {.mismatch = "a value is finite on one side only"};
    if (!std::isfinite(before)) continue;
    // A mask fills outputs with a number such as -1e9, which says nothing of the others' scale.
    constexpr double kSmallestFill = 1e4;
    if (before != after || std::abs(before) < kSmallestFill)
      gap.magnitude = std::max({gap.magnitude, std::abs(before), std::abs(after)});
    gap.error = std::max(gap.error, std::abs(after - before));
    ++gap.finite_values;
  }
  return gap;
}

}  // namespace

OutputGap gap_between(const Outputs& expected, const Outputs& actual) {
  if (expected.tensors.size() != actual.tensors.size()) {
    return {.mismatch = fmt::format("{} tensors against {}", expected.tensors.size(),
                                    actual.tensors.size())};
  }
  OutputGap widest;
  for (std::size_t i = 0; i < expected.tensors.size(); ++i) {
    OutputGap gap = gap_between(expected.tensors[i], actual.tensors[i]);
    if (!gap.mismatch.empty()) return gap;
    widest.finite_values = gap.finite_values += widest.finite_values;
    if (gap.relative_error() >= widest.relative_error()) widest = gap;
  }
  return widest;
}

bool is_checkable(const Outputs& outputs) {
  return std::ranges::any_of(outputs.tensors, [](const OutputSample& tensor) {
    return std::ranges::any_of(tensor.values, [](double value) { return std::isfinite(value); });
  });
}

std::optional<std::string> describe_mismatch(const Outputs& control, const Outputs& treatment,
                                             double tolerance) {
  const OutputGap gap = gap_between(control, treatment);
  if (!gap.mismatch.empty()) return gap.mismatch;
  if (gap.relative_error() <= tolerance) return std::nullopt;
  return fmt::format("by up to {:.3g}, in values up to {:.3g}", gap.error, gap.magnitude);
}

}  // namespace userbench
