#pragma once

#include <optional>
#include <vector>

#include "analysis/history/changes.hpp"
#include "analysis/history/health.hpp"
#include "analysis/history/metric_history.hpp"
#include "base/non_copyable.hpp"

namespace userbench {

/// A tree of results and all that it shows. Its parts point into one another, so it stays put.
struct History : NonCopyable {
  /// There is at least one run, and the oldest comes first.
  std::vector<SavedRun> runs;
  /// The files that could not be read.
  std::vector<fs::path> skipped;
  /// How many saved comparisons were left out.
  std::size_t comparisons = 0;
  std::vector<MetricHistory> series;
  /// The oldest change comes first.
  std::vector<Change> changes;
  std::vector<Gap> gaps;
  /// These gaps raise no alert.
  std::vector<Gap> uncounted_gaps;

  /// Throws an InputError when the tree holds nothing that `selection` wants.
  History(SavedTree tree, const Selection& selection);

  /// Finds the changes and the gaps, anew.
  void judge(const Policy& policy, std::optional<double> max_age_s);

  [[nodiscard]] int exit_status() const;
};

}  // namespace userbench
