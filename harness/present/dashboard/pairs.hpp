#pragma once

#include <map>
#include <set>

#include "analysis/compare/saved.hpp"
#include "analysis/history/history.hpp"
#include "base/json_fwd.hpp"

// A page cannot run `compare`, so a report holds its answer for the pairs that people pick.
namespace userbench {

/// Maps the index of a run to those of the earlier runs that it is compared with.
using RunPairs = std::map<std::size_t, std::set<std::size_t>>;

/// Chooses the two sides of each change. Among the runs from `first` on, it also chooses each run
/// with the one before it, and every pair of a track's newest runs.
RunPairs choose_pairs(const History& history, std::size_t first);

/// Returns the page's `Comparison` of two runs, for the cases and metrics that `shown` has.
Json pair_json(const SavedSide& earlier, const SavedSide& later, const Policy& policy,
               const std::set<std::string>& shown);

}  // namespace userbench
