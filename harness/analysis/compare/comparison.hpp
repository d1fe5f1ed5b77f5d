#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/statistics.hpp"
#include "results/result.hpp"

namespace userbench {

/// From the least pressing to the most; a comparison's verdict is the most pressing of its rows'.
enum class Verdict : std::uint8_t {
  kNew,
  kUnchanged,
  kImproved,
  kInconclusive,
  kRegressed,
  kMissing,
  kFailed
};

/// The evidence behind a verdict, from the best to the weakest.
enum class Basis : std::uint8_t { kPaired, kRuns, kHistory, kSteps, kThreshold };

inline bool is_change(Verdict verdict) {
  return verdict == Verdict::kRegressed || verdict == Verdict::kImproved;
}

std::string_view to_string(Verdict verdict);
std::string_view to_string(Basis basis);
std::optional<Verdict> parse_verdict(std::string_view text);
std::optional<Basis> parse_basis(std::string_view text);

/// Something about the two sides' set-up that is not the same.
struct Difference {
  std::string field;
  Scalar control;
  Scalar treatment;
  /// Empty when it holds for the whole run.
  std::vector<std::string> cases;
};

/// One operator's part in a change, for each step.
struct Cause {
  std::string name;
  /// The instance, or the subtree, in which most of it is.
  std::optional<std::string> module;
  /// The input shapes that account for most of it, if any do.
  std::optional<std::string> shapes;
  double delta_ms = 0;
  std::optional<double> control_calls;
  std::optional<double> treatment_calls;
  /// For a function's part in a change of instructions, in place of all the figures above.
  std::optional<double> delta_instructions;
  /// That takes in what the function calls, and so is no part of the sum.
  bool inclusive = false;
};

/// The turns of one pair of live processes; the two lists match round by round.
struct PairTimes {
  std::vector<double> control_ms;
  std::vector<double> treatment_ms;
};

struct ComparisonRow {
  std::string metric;
  MetricInfo info;
  Verdict verdict = Verdict::kInconclusive;
  std::optional<Basis> basis;
  std::optional<double> control;
  std::optional<double> treatment;
  /// Treatment over control, as is the interval.
  std::optional<double> ratio;
  std::optional<Interval> interval;
  std::optional<double> threshold;
  /// Why, where the verdict does not speak for itself.
  std::string note;
  /// Shown, but without effect on the comparison's verdict.
  bool report_only = false;
  /// Restates another row, as throughput does latency, and so adds nothing to the verdict.
  bool derived = false;
  /// Missing because the treatment did not set out to measure it.
  bool left_out = false;
  /// The last is the remainder, so that they add up to the change.
  std::vector<Cause> causes;
  std::vector<PairTimes> pairs;
};

struct SideSummary {
  std::string label;
  /// Where its figures came from, such as "3 runs" or its flags.
  std::string source;
  Fields environment;
};

struct Comparison {
  SideSummary control;
  SideSummary treatment;
  std::vector<Difference> differences;
  std::vector<ComparisonRow> rows;
  /// What holds for many rows.
  std::vector<std::string> notes;

  [[nodiscard]] Verdict verdict() const;
  /// Of the ratios of time, one for each case.
  [[nodiscard]] std::optional<double> geometric_mean() const;
  /// With `strict`, an inconclusive row counts as a regression.
  [[nodiscard]] int exit_status(bool strict) const;
};

}  // namespace userbench
