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
  /// The machine and the branch are empty when unknown.
  std::string machine;
  std::string branch;

  Track() = default;
  Track(const Result& run, const Fields& environment);
  auto operator<=>(const Track&) const = default;

  /// Returns a name such as "cpu on amd-epyc-2cpu-1a2b3c, branch main".
  [[nodiscard]] std::string describe() const;
};

/// Which part of a tree is wanted. An empty list takes all; any glob of a list may match.
struct Selection {
  /// These globs are matched against a metric's key and its case's id.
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
  /// There is at least one reading. Each is a number above zero, and the oldest comes first.
  std::vector<Reading> readings;
  std::vector<double> logs;
  /// The stretches over which the logarithms stay level. A gap between two is a drift.
  std::vector<Plateau> plateaus;
  /// The index of the series that it only repeats, as throughput does latency.
  std::optional<std::size_t> restates;

  [[nodiscard]] const std::string& key() const { return readings.back().metric->key; }
  [[nodiscard]] const MetricInfo& info() const { return readings.back().metric->info; }
  /// Returns what sets it apart. Ids in policies and links are made from it, so it must never
  /// change.
  [[nodiscard]] std::string identity() const;
};

/// Returns each metric's history with its plateaus. A case's metrics stand side by side.
std::vector<MetricHistory> metric_histories(const std::vector<SavedRun>& runs);

const Fields& environment_of(const Reading& reading);

/// Returns the commit that was measured. TorchBench records only PyTorch's.
std::optional<std::string> commit_in(const Fields& environment);

/// Returns a time such as "2026-01-31T02:00:00Z".
std::optional<std::string> time_of(const SavedRun& run);

}  // namespace userbench
