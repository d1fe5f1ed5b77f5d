#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "protocol/worker.hpp"

namespace userbench {

/// What another order of float32 sums explains, as a share of a tensor's largest magnitude.
inline constexpr double kFloat32Tolerance = 1e-3;

/// The same for bfloat16, which has 8 bits, in a deep model that rounds many times.
inline constexpr double kReducedTolerance = 0.1;

/// How much of each output to compare, where that is done once.
inline constexpr std::int64_t kValuesPerTensor = 250'000;

/// After how many steps. TorchScript runs its optimised graph from the third call on, but an update
/// of the weights would magnify what rounding did to the first.
constexpr int steps_before_outputs(bool trains) { return trains ? 1 : 3; }

struct OutputGap {
  /// Why the values cannot be compared at all; empty if they can.
  std::string mismatch;
  /// In the tensor where it is the largest share of `magnitude`.
  double error = 0;
  double magnitude = 0;
  std::int64_t finite_values = 0;

  [[nodiscard]] double relative_error() const { return error == 0 ? 0 : error / magnitude; }
};

OutputGap gap_between(const Outputs& expected, const Outputs& actual);

/// Whether there is any finite value to compare.
bool is_checkable(const Outputs& outputs);

/// How two sides' outputs differ, if by more than `tolerance`.
std::optional<std::string> describe_mismatch(const Outputs& control, const Outputs& treatment,
                                             double tolerance = kFloat32Tolerance);

}  // namespace userbench
