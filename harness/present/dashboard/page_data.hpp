#pragma once

#include <string>

#include "analysis/history/history.hpp"
#include "base/json_fwd.hpp"

namespace userbench {

/// What the page draws, apart from steps and profiles. page/types.d.ts describes it.
Json page_data(const History& history, const std::string& policy_flags);

/// Names a run in links and in the site's files, and stays the same from one report to the next.
std::string run_key(const SavedRun& run);

}  // namespace userbench
