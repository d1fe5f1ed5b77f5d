#pragma once

#include <string>

#include "trace/profile/profile.hpp"

namespace userbench {

/// Renders each module with its time, including its submodules', and then the time in no module.
/// Unless `whole` is set, modules with next to no time are left out.
std::string render_module_tree(const Profile& profile, bool whole);

}  // namespace userbench
