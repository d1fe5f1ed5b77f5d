#pragma once

#include <map>
#include <vector>

#include "analysis/history/metric_history.hpp"

namespace userbench {

/// A track's speed in each of its runs: the geometric mean over its cases, and 100 at first. Each
/// case is linked to its own last run, so one that joins, fails or leaves does not move the score.
std::map<const SavedRun*, double> score_of(const std::vector<const MetricHistory*>& all);

}  // namespace userbench
