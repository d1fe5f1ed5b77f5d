#pragma once

#include <string>

#include "trace/profile/profile.hpp"

namespace userbench {

/// The model's instances with the time of each and all below it, then the time that is in none.
/// Unless `whole`, those with next to none are left out.
std::string render_module_tree(const Profile& profile, bool whole);

}  // namespace userbench
