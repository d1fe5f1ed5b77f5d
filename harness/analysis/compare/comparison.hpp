#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/json_fwd.hpp"
#include "base/statistics.hpp"
#include "results/result.hpp"

namespace userbench {

/// Verdicts go from the least pressing to the most. A comparison's verdict is the most pressing of
/// its rows'.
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

constexpr EnumNames<Verdict, 7> names_of(Verdict) {
  return {{"new", "unchanged", "improved", "inconclusive", "regressed", "missing", "failed"},
          Verdict::kInconclusive};
}

constexpr EnumNames<Basis, 5> names_of(Basis) {
  return {{"paired", "runs", "history", "steps", "threshold"}, Basis::kThreshold};
}

enum class Sameness : std::uint8_t { kSame, kDifferent, kUnchecked };

constexpr EnumNames<Sameness, 3> names_of(Sameness) {
  return {{"same", "different", "unchecked"}, Sameness::kUnchecked};
}

/// Something about the two sides' set-up that is not the same.
struct Difference {
  std::string field;
  Scalar control;
  Scalar treatment;
  /// The cases that have this difference. It is empty if the whole run has it.
  std::vector<std::string> cases;

  JSON_MEMBERS(field, control, treatment, cases)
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
  /// A function's part in a change of instructions has this in place of all the figures above.
  std::optional<double> delta_instructions;
  /// The count includes what the function calls, and so is no part of the sum.
  bool inclusive = false;

  void json_members(auto& member) {
    JSON_EACH(member, name, module, shapes, delta_ms, control_calls, treatment_calls);
    member.if_set("delta_instructions", delta_instructions);
    if (delta_instructions) member("inclusive", inclusive);
    if (delta_instructions) member.derived("delta_ms", nullptr);
  }
};

/// What one pair of live processes measured. The two lists match round by round.
struct PairSamples {
  std::vector<double> control;
  std::vector<double> treatment;
  bool is_in_ms = true;
  /// Every value counts in full, as for sustained time. Otherwise the typical round counts.
  bool adds_up = false;

  void json_members(auto& member) {
    member(is_in_ms ? "control_ms" : "control", control);
    member(is_in_ms ? "treatment_ms" : "treatment", treatment);
  }
};

struct ComparisonRow {
  std::string metric;
  MetricInfo info;
  Verdict verdict = Verdict::kInconclusive;
  std::optional<Basis> basis;
  std::optional<double> control;
  std::optional<double> treatment;
  /// The ratio and its interval are the treatment over the control.
  std::optional<double> ratio;
  std::optional<Interval> interval;
  std::optional<double> threshold;
  /// The reason for a verdict that does not speak for itself.
  std::string note;
  /// The row is shown, but has no effect on the comparison's verdict.
  bool report_only = false;
  /// The row restates another, as throughput does latency, and so adds nothing to the verdict.
  bool derived = false;
  /// The row is missing because the treatment did not set out to measure it.
  bool left_out = false;
  /// It was the control that did not run, in a live comparison.
  bool has_control_failed = false;
  /// Whether the sides of a live comparison computed the same. Only a case's first row has this.
  std::optional<Sameness> outputs;
  /// For sustained time where steps can vary: work that recurs less often may have been missed.
  std::optional<std::int64_t> longest_period;
  /// The last cause is the remainder, so that they add up to the change.
  std::vector<Cause> causes;
  std::vector<PairSamples> pairs;

  /// Whether the row has a say in the comparison's verdict.
  [[nodiscard]] bool counts() const { return !report_only && !derived; }

  void json_members(auto& member) {
    member.required("metric", metric);
    info.json_members(member);
    JSON_EACH(member, verdict, basis, control, treatment, ratio, interval, threshold, note,
              report_only, derived, causes);
    JSON_EACH(member.if_set, outputs, longest_period, pairs);
  }
};

struct SideSummary {
  std::string label;
  /// Where its figures came from, such as "3 runs" or its flags.
  std::string source;
  Fields environment;

  void json_members(auto& member) {
    JSON_EACH(member, label, source);
    member("environ", environment);
  }
};

struct Comparison {
  SideSummary control;
  SideSummary treatment;
  std::vector<Difference> differences;
  std::vector<ComparisonRow> rows;
  /// These notes apply to many rows.
  std::vector<std::string> notes;
  /// What a live comparison did to make its processes alike, a sentence each.
  std::vector<std::string> method;

  [[nodiscard]] Verdict verdict() const;
  /// Returns the geometric mean of the ratios of time, of which each case has one.
  [[nodiscard]] std::optional<double> geometric_mean() const;
  /// With `strict`, an inconclusive row counts as a regression.
  [[nodiscard]] int exit_status(bool strict) const;

  void json_members(auto& member) {
    member.derived("verdict", verdict());
    member.derived("geometric_mean", geometric_mean());
    JSON_EACH(member.required, control, treatment);
    JSON_EACH(member, differences, notes);
    member.if_set("method", method);
    member.required("rows", rows);
  }
};

}  // namespace userbench
