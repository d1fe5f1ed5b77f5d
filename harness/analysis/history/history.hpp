#pragma once

#include <optional>
#include <vector>

#include "analysis/history/changes.hpp"
#include "analysis/history/health.hpp"
#include "analysis/history/metric_history.hpp"

namespace userbench {

/// A tree of results and all that it shows. Its parts point into one another, so it stays put.
struct History {
  /// Oldest first, and never empty.
  std::vector<SavedRun> runs;
  /// The files that could not be read.
  std::vector<fs::path> skipped;
  std::vector<MetricHistory> series;
  /// Oldest first.
  std::vector<Change> changes;
  std::vector<Gap> gaps;

  /// Throws an InputError when `path` holds nothing that `selection` wants.
  History(const fs::path& path, const Selection& selection);
  History(const History&) = delete;
  History& operator=(const History&) = delete;

  /// Finds the changes and the gaps, anew.
  void judge(const Policy& policy, std::optional<double> max_age_s);

  [[nodiscard]] int exit_status() const;
};

}  // namespace userbench
