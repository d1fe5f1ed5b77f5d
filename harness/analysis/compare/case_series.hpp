#pragma once

#include <optional>
#include <string>
#include <vector>

#include "results/tree/reading.hpp"

// The runs of one side of a comparison, rearranged by case and metric. These point into the runs.
namespace userbench {

struct Reading {
  const SavedRun* run;
  const CaseResult* owner;
  const Metric* metric;

  /// Returns the value, if it is a number.
  [[nodiscard]] std::optional<double> number() const;
  /// Returns the samples that the value is the middle of, if the file has them.
  [[nodiscard]] std::vector<double> steps() const;
};

struct MetricSeries {
  /// There is at least one reading, and the oldest comes first.
  std::vector<Reading> readings;

  [[nodiscard]] const Metric& latest() const { return *readings.back().metric; }
};

/// The runs of one case with one set of settings.
struct CaseSeries {
  /// There is at least one run, and the oldest comes first.
  std::vector<const CaseResult*> runs;
  std::vector<MetricSeries> metrics;
  Producer producer = Producer::kUserbench;
  /// The place of its last run among the side's runs.
  std::size_t last_run = 0;

  [[nodiscard]] const CaseResult& latest() const { return *runs.back(); }
  [[nodiscard]] const MetricSeries* find(const std::string& quantity) const;
};

/// Returns what matches a case across runs: its settings, with its id if those name no model.
Settings identity_of(const CaseResult& entry);

std::vector<CaseSeries> series_by_case(const std::vector<SavedRun>& runs);

/// A case on each side. One is null when the case is on the other side only.
struct CaseMatch {
  const CaseSeries* control;
  const CaseSeries* treatment;
};

/// Matches cases by settings first, so that a suite that has grown still matches, and then by id.
std::vector<CaseMatch> match_cases(const std::vector<CaseSeries>& control,
                                   const std::vector<CaseSeries>& treatment);

}  // namespace userbench
