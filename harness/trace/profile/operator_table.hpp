#pragma once

#include <string>

#include "trace/profile/profile.hpp"

namespace userbench {

/// Renders the first `shown` rows in torch.profiler's layout, with a column for each detail that
/// the profile recorded.
std::string render_operator_table(const Profile& profile, std::size_t shown);

}  // namespace userbench
