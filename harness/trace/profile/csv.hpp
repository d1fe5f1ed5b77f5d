#pragma once

#include <string>

#include "trace/profile/profile.hpp"

namespace userbench {

/// Every row, under the keys that it has in JSON. `device` tells a GPU's rows from the CPU's.
std::string profile_csv(const Profile& profile);

}  // namespace userbench
