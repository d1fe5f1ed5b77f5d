#include "experiment/outputs.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

namespace userbench {
namespace {

/// As a share of the tensor's largest magnitude.
constexpr double kTolerance = 1e-3;

std::optional<std::string> describe_mismatch(const OutputSample& control,
                                             const OutputSample& treatment) {
  if (control.shape != treatment.shape || control.values.size() != treatment.values.size()) {
    return fmt::format("shape {} against {}", control.shape, treatment.shape);
  }
  double largest = 0;
  double error = 0;
  for (std::size_t i = 0; i < control.values.size(); ++i) {
    const double before = control.values[i];
    const double after = treatment.values[i];
    if (std::isfinite(before) != std::isfinite(after)) return "a value is finite on one side only";
    if (!std::isfinite(before)) continue;
    largest = std::max({largest, std::abs(before), std::abs(after)});
    error = std::max(error, std::abs(after - before));
  }
  if (error <= kTolerance * largest) return std::nullopt;
  return fmt::format("by up to {:.3g}, in values up to {:.3g}", error, largest);
}

}  // namespace

bool is_checkable(const Outputs& outputs) {
  return std::ranges::any_of(outputs.tensors, [](const OutputSample& tensor) {
    return std::ranges::any_of(tensor.values, [](double value) { return std::isfinite(value); });
  });
}

std::optional<std::string> describe_mismatch(const Outputs& control, const Outputs& treatment) {
  if (control.tensors.size() != treatment.tensors.size()) {
    return fmt::format("{} tensors against {}", control.tensors.size(), treatment.tensors.size());
  }
  for (std::size_t i = 0; i < control.tensors.size(); ++i) {
    if (auto mismatch = describe_mismatch(control.tensors[i], treatment.tensors[i]))
      return mismatch;
  }
  return std::nullopt;
}

}  // namespace userbench
