#pragma once

#include <map>
#include <vector>

#include "analysis/compare/case_series.hpp"
#include "analysis/compare/known_noise.hpp"
#include "analysis/compare/policy.hpp"

namespace userbench {

/// What is the same for every case of a comparison of saved results.
struct Judging {
  const Policy& policy;
  const KnownNoise& noise;
  /// Each run's place in time among those of both sides.
  std::map<const SavedRun*, double> order;
  /// One finding's share of the suite's false alarms.
  double alpha = kSuiteAlpha;
};

/// Counts the separate findings of a case that ran on both sides.
std::size_t count_findings(const CaseSeries& control, const CaseSeries& treatment);

/// Returns a row for each metric that either side of such a case has.
std::vector<ComparisonRow> compare_metrics(const CaseSeries& control, const CaseSeries& treatment,
                                           const Judging& judging);

/// Returns a row that has only its name, and the side's typical value in `value`.
ComparisonRow describe_metric(const MetricSeries& series,
                              std::optional<double> ComparisonRow::* value);

}  // namespace userbench
