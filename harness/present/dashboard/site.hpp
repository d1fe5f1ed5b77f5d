#pragma once

#include "analysis/history/history.hpp"

namespace userbench {

/// Writes the dashboard in `folder`, in place of any earlier one. Returns the path of its page.
fs::path write_site(const History& history, const Policy& policy, const fs::path& folder,
                    bool with_logs);

}  // namespace userbench
