#pragma once

#include <string>
#include <vector>

#include "analysis/history/changes.hpp"

namespace userbench {

/// Records in the policy `file`, which need not exist yet, that these changes are accepted. The
/// rest of the file keeps its comments and layout.
void acknowledge(const fs::path& file, const std::vector<const Change*>& changes,
                 const std::string& reason);

/// Adds to the same file what came of measuring a change live.
void record_confirmation(const fs::path& file, const Change& change, const Confirmation& found);

}  // namespace userbench
