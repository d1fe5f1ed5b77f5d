#pragma once

#include <string>

#include "trace/profile/profile.hpp"

namespace userbench {

/// Writes every row as CSV, with the JSON keys as headings. `device` marks a GPU's rows.
std::string profile_csv(const Profile& profile);

}  // namespace userbench
