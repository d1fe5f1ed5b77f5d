#pragma once

#include <string>

#include "trace/profile/profile.hpp"

namespace userbench {

/// The first `shown` rows between rules, in torch.profiler's layout, with a column for each thing
/// that they hold.
std::string render_operator_table(const Profile& profile, std::size_t shown);

}  // namespace userbench
