#pragma once

#include "os/files/files.hpp"

namespace userbench {

/// The user's folder for what can be made again, as scripts/userbench chooses it; it may not exist
/// yet. Throws an InputError if the environment names none.
fs::path cache_folder();

}  // namespace userbench
