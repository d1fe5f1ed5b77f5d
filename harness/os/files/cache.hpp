#pragma once

#include "os/files/files.hpp"

namespace userbench {

/// The user's cache folder, the same one that scripts/userbench chooses; it may not exist yet.
/// Throws an InputError if the environment names none.
fs::path cache_folder();

}  // namespace userbench
