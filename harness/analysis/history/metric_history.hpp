#pragma once

#include <compare>
#include <optional>
#include <string>
#include <vector>

#include "analysis/compare/case_series.hpp"
#include "analysis/statistics/plateaus.hpp"

// A results tree as one series for each metric. All of it points into the runs.
namespace userbench {

/// What two runs must share for their figures to belong in one series.
struct Track {
  Producer tool = Producer::kUserbench;
  std::string suite;
  /// These two are empty when unknown.
  std::string machine;
  std::string branch;

  Track() = default;
  Track(const Result& run, const Fields& environment);
  auto operator<=>(const Track&) const = default;

  /// "cpu on amd-epyc-2cpu-1a2b3c, branch main".
  [[nodiscard]] std::string describe() const;
};

/// Which part of a tree is wanted. An empty list takes all; any glob of a list may match.
struct Selection {
  /// Matched against a metric's key and its case's id.
  std::vector<std::string> metrics;
  std::vector<std::string> machines;
  std::vector<std::string> branches;
  std::vector<std::string> tools;
  /// Each of these must match.
  std::vector<std::pair<std::string, std::string>> settings;
  std::vector<std::pair<std::string, std::string>> tags;

  /// Removes the runs, cases and metrics that are not wanted.
  void narrow(std::vector<SavedRun>& runs) const;

 private:
  [[nodiscard]] bool wants(const Track& track) const;
  void narrow(Result& run) const;
};

struct MetricHistory {
  Track track;
  /// Oldest first and never empty, each a number above zero.
  std::vector<Reading> readings;
  std::vector<double> logs;
  /// Of those logarithms. A gap between two is a drift.
  std::vector<Plateau> plateaus;
  /// The index of the series that it only repeats, as throughput does latency.
  std::optional<std::size_t> restates;

  [[nodiscard]] const std::string& key() const { return readings.back().metric->key; }
  [[nodiscard]] const MetricInfo& info() const { return *readings.back().metric->info; }
  /// What sets it apart. Ids in policies and links are made from it, so it must never change.
  [[nodiscard]] std::string identity() const;
};

/// With their plateaus, and a case's metrics side by side.
std::vector<MetricHistory> metric_histories(const std::vector<SavedRun>& runs);

const Fields& environment_of(const Reading& reading);

/// The commit that was measured. TorchBench records only PyTorch's.
std::optional<std::string> commit_in(const Fields& environment);

/// "2026-01-31T02:00:00Z".
std::optional<std::string> time_of(const SavedRun& run);

}  // namespace userbench
