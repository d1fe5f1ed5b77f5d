#pragma once

#include "analysis/history/history.hpp"

namespace userbench {

/// Writes the dashboard in `folder`, in place of any earlier one. Returns the path of its page.
/// `policy_flags` give `compare` that policy, and each comes after a space.
fs::path write_site(const History& history, const Policy& policy, const std::string& policy_flags,
                    const fs::path& folder, bool with_logs);

}  // namespace userbench
