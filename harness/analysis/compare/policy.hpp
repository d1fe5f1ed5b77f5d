#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "analysis/compare/comparison.hpp"

namespace userbench {

/// What came of measuring the two commits of an alert against each other.
struct Confirmation {
  /// An alert is unexplained if its commits are equally fast, but something else changed too.
  enum class Outcome : std::uint8_t { kUnmeasured, kConfirmed, kUnexplained, kDismissed };

  Outcome outcome = Outcome::kUnmeasured;
  std::string reason;

  JSON_MEMBERS(outcome, reason)
};

constexpr EnumNames<Confirmation::Outcome, 4> names_of(Confirmation::Outcome) {
  return {{"unmeasured", "confirmed", "unexplained", "dismissed"},
          Confirmation::Outcome::kUnmeasured};
}

/// What a team counts as a problem. A glob matches a metric's key or its case's id, but a
/// limit's only the key, as a case's metrics have different units.
struct Policy {
  struct Threshold {
    std::string glob;
    double fraction;
  };
  struct Limit {
    std::string glob;
    std::optional<double> min;
    std::optional<double> max;
  };

  struct Acknowledgement {
    std::string reason;
    /// The size of the change when it was accepted.
    std::optional<double> ratio;
    /// Only an entry of `measured` has an outcome.
    Confirmation::Outcome outcome = Confirmation::Outcome::kUnmeasured;
  };

  /// This threshold is for metrics that no glob of `thresholds` matches.
  std::optional<double> threshold;
  /// The first glob that matches counts.
  std::vector<Threshold> thresholds;
  std::vector<Limit> limits;
  std::vector<std::string> report_only;
  std::vector<std::string> removed;
  /// Each key is the id of a change in a history.
  std::map<std::string, Acknowledgement> acknowledged;
  std::map<std::string, Acknowledgement> measured;
  /// The treatment may leave out cases.
  bool subset = false;
  /// An inconclusive row counts as a regression.
  bool strict = false;

  [[nodiscard]] std::optional<double> threshold_for(const ComparisonRow& row) const;
  [[nodiscard]] bool is_report_only(const ComparisonRow& row) const;
  /// Whether the policy itself says that the row is only shown, which even a limit respects.
  [[nodiscard]] bool is_exempt(const ComparisonRow& row) const;
  [[nodiscard]] bool is_removed(const ComparisonRow& row) const;
  [[nodiscard]] bool has_limit_on(const std::string& key) const;
  /// Says which limit a metric's value is past, if it is past one.
  [[nodiscard]] std::optional<std::string> breach(const std::string& key, double value,
                                                  const std::string& unit) const;

  /// Applies the limits and the exemptions to the judged rows.
  void enforce(Comparison& comparison) const;

 private:
  void enforce(ComparisonRow& row) const;
};

/// Whether `glob` is, or matches, a metric's key or a case's id.
bool glob_names(const std::string& glob, const std::string& name);

}  // namespace userbench
