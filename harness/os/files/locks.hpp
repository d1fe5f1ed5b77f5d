#pragma once

#include "os/files/files.hpp"

// How commands keep out of each other's way. Each lock lasts as long as its descriptor is open, so
// none outlives a killed process. A file system without locks lets everyone through.
namespace userbench {

/// Marks a folder as in use. Others may mark it too.
Descriptor claim_folder(const fs::path& path);
/// Marks a folder as in use, or returns no descriptor if it already is.
Descriptor claim_folder_alone(const fs::path& path);
bool is_claimed(const fs::path& folder);

/// Waits until no other process has locked the file, which is created if need be. The holder may
/// replace the file with write_file(), and the next in line then gets the new one.
Descriptor lock_file(const fs::path& file);

}  // namespace userbench
