#pragma once

#include <optional>
#include <string>
#include <vector>

#include "analysis/compare/comparison.hpp"
#include "analysis/compare/policy.hpp"
#include "analysis/history/metric_history.hpp"

namespace userbench {

/// A lasting change in one series.
struct Change {
  std::string id;
  const MetricHistory* series = nullptr;
  /// The kind is regressed or improved.
  Verdict kind = Verdict::kRegressed;
  /// The first reading off the old level, and the first on the new one; they differ in a drift.
  std::size_t begin = 0;
  std::size_t end = 0;
  double before = 0;
  double after = 0;
  /// The series has come back from this regression since.
  bool recovered = false;
  bool report_only = false;
  /// Why it is accepted, if the policy says that it is.
  std::optional<std::string> reason;
  std::optional<Confirmation> confirmation;
  std::vector<Difference> differences;
  /// The profiled readings nearest to the change on each side, which its causes come from.
  std::vector<Reading> profiled_before;
  std::vector<Reading> profiled_after;
  std::vector<Cause> causes;

  [[nodiscard]] double ratio() const { return after / before; }
  [[nodiscard]] bool is_drift() const { return end > begin; }
  [[nodiscard]] bool is_dismissed() const {
    return confirmation && confirmation->outcome == Confirmation::Outcome::kDismissed;
  }
  [[nodiscard]] bool is_alert() const {
    return kind == Verdict::kRegressed && !recovered && !report_only && !reason && !is_dismissed();
  }
  [[nodiscard]] const Reading& last_before() const { return series->readings[begin - 1]; }
  [[nodiscard]] const Reading& first_after() const { return series->readings[begin]; }
  [[nodiscard]] const Reading& first_settled() const { return series->readings[end]; }

  /// Returns the command that measures the case again, or that compares another tool's two runs.
  [[nodiscard]] std::string command() const;
};

/// Returns the smallest change of the series that the policy cares about.
double threshold_of(const MetricHistory& series, const Policy& policy);

/// Returns the changes past the policy's threshold, oldest first. They have no causes yet.
std::vector<Change> find_changes(const MetricHistory& series, const Policy& policy);

void add_causes(std::vector<Change>& changes);

}  // namespace userbench
