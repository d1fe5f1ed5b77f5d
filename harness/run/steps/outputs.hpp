#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>

#include "analysis/compare/comparison.hpp"
#include "run/case_spec.hpp"

// The one check of whether two ways to run a model compute the same. docs/methods.md gives the
// method.
namespace userbench {

/// The error that reordering float32 sums explains, as a fraction of a tensor's largest magnitude.
inline constexpr double kFloat32Tolerance = 1e-3;

/// The tolerance for bfloat16, which has 8 bits of precision, in a deep model that rounds often.
inline constexpr double kReducedTolerance = 0.1;

/// On a GPU, PyTorch's float32 convolutions use TF32, which alone gives an error of 0.0005.
inline double full_precision_tolerance(const Settings& settings) {
  return (settings.is_on_gpu() ? 5 : 1) * kFloat32Tolerance;
}

inline double rounding_tolerance(const Settings& settings) {
  return settings.names_lower_precision() ? kReducedTolerance : full_precision_tolerance(settings);
}

/// What a fresh process computed in its first steps.
struct OutputTrace {
  bool trains = false;
  /// The outputs of the first step, and of a later one that a runtime has had time to optimise.
  Outputs first;
  Outputs later;
  /// What the first update added to the weights. It has no tensors if none was seen.
  Outputs update;
  /// How many steps were watched for that update.
  int watched_steps = 0;
  /// The loss of each step, or NaN for one that told none, and the generators after each.
  std::vector<double> losses;
  std::vector<std::vector<std::int64_t>> random_states;

  /// Whether it has any finite value to compare.
  [[nodiscard]] bool is_checkable() const;
  [[nodiscard]] bool has_losses() const;
};

/// Takes the first steps of a worker that has just loaded its case, each through `step`. If they
/// are quick and tell their loss, it goes on until it has that many `losses`.
OutputTrace trace_outputs(Worker& worker, const Loaded& loaded, bool trains,
                          const std::function<Stepped(const StepRequest&)>& step, int losses = 0);

/// The distance between two outputs, in the tensor whose relative error is the largest.
struct OutputGap {
  double error = 0;
  double magnitude = 0;
  /// How many values were compared, over all tensors.
  std::int64_t finite_values = 0;

  [[nodiscard]] double relative_error() const { return error == 0 ? 0 : error / magnitude; }
};

struct OutputCheck {
  Sameness sameness = Sameness::kUnchecked;
  /// How they differ, or why they could not be checked.
  std::string reason;
  /// There is none if the outputs have no finite values, or differ in more than their values.
  std::optional<OutputGap> gap;
  /// The gap alone makes them different, so a larger tolerance would accept them.
  bool is_past_tolerance = false;
};

OutputCheck check_outputs(const OutputTrace& expected, const OutputTrace& actual, double tolerance);

inline OutputCheck unrepeatable_outputs() {
  return {Sameness::kUnchecked,
          "two starts of the script differ from each other, so give it a seed"};
}

/// Returns a warning if some output of the worker's last step has no finite value at all. A mask
/// may rightly leave it only a few.
std::optional<std::string> look_for_lost_values(Worker& worker, const CaseSpec& spec);

}  // namespace userbench
