#pragma once

#include <optional>
#include <string>
#include <vector>

#include "results/tree/reading.hpp"

// A side's runs, rearranged by case and metric. These point into the runs.
namespace userbench {

struct Reading {
  const SavedRun* run;
  const CaseResult* owner;
  const Metric* metric;

  /// If it is a number.
  [[nodiscard]] std::optional<double> number() const;
  /// The steps or repetitions that it is the median of, if the file has them.
  [[nodiscard]] std::vector<double> steps() const;
};

struct MetricSeries {
  /// Oldest first, and never empty.
  std::vector<Reading> readings;

  [[nodiscard]] const Metric& latest() const { return *readings.back().metric; }
};

/// The runs of one case with one set of settings.
struct CaseSeries {
  /// Oldest first, and never empty.
  std::vector<const CaseResult*> runs;
  std::vector<MetricSeries> metrics;
  Producer producer = Producer::kUserbench;
  /// The place of the last of them among the side's runs.
  std::size_t last_run = 0;

  [[nodiscard]] const CaseResult& latest() const { return *runs.back(); }
  [[nodiscard]] const MetricSeries* find(const std::string& quantity) const;
};

/// The settings where they say which model it is; other tools' cases have only an id.
Fields identity_of(const CaseResult& entry);

std::vector<CaseSeries> series_by_case(const std::vector<SavedRun>& runs);

/// Either may be null, when the case is on one side only.
struct CaseMatch {
  const CaseSeries* control;
  const CaseSeries* treatment;
};

/// By settings first, so that a suite that has grown still matches, and then by id.
std::vector<CaseMatch> match_cases(const std::vector<CaseSeries>& control,
                                   const std::vector<CaseSeries>& treatment);

}  // namespace userbench
