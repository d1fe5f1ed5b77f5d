#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "protocol/worker.hpp"

namespace userbench {

/// The error that reordering float32 sums explains, as a fraction of a tensor's largest magnitude.
inline constexpr double kFloat32Tolerance = 1e-3;

/// The tolerance for bfloat16, which has 8 bits of precision, in a deep model that rounds often.
inline constexpr double kReducedTolerance = 0.1;

/// The number of values to compare in each output, when outputs are compared only once.
inline constexpr std::int64_t kValuesPerTensor = 250'000;

/// The steps to run before outputs are compared. TorchScript runs its optimised graph from the
/// third call on, but in training, weight updates would magnify the first step's rounding errors.
constexpr int steps_before_outputs(bool trains) { return trains ? 1 : 3; }

inline double rounding_tolerance(const Settings& settings) {
  return settings.names_lower_precision() ? kReducedTolerance : kFloat32Tolerance;
}

struct OutputGap {
  /// Why the values cannot be compared at all; empty if they can.
  std::string mismatch;
  /// The error and magnitude come from the tensor whose relative error is the largest.
  double error = 0;
  double magnitude = 0;
  std::int64_t finite_values = 0;

  [[nodiscard]] double relative_error() const { return error == 0 ? 0 : error / magnitude; }
};

OutputGap gap_between(const Outputs& expected, const Outputs& actual);

/// Whether there is any finite value to compare.
bool is_checkable(const Outputs& outputs);

/// Describes how the two outputs differ, if they differ by more than `tolerance`.
std::optional<std::string> describe_mismatch(const Outputs& control, const Outputs& treatment,
                                             double tolerance = kFloat32Tolerance);

}  // namespace userbench
