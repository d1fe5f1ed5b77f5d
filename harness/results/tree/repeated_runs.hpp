#pragma once

#include <vector>

#include "results/tree/reading.hpp"

namespace userbench {

/// Drops copies, and shards that have been merged, so that no measurement counts twice.
void drop_repeated_runs(std::vector<SavedRun>& runs);

}  // namespace userbench
