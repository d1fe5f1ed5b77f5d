#pragma once

#include "base/json_fwd.hpp"
#include "results/tree/reading.hpp"

namespace userbench {

/// Returns the `table` and the `cases` of the page's `RunDetails`. With the outline of a run, they
/// lack its steps and profiles.
Json run_details(const SavedRun& run, bool with_logs);

}  // namespace userbench
