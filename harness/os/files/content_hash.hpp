#pragma once

#include <map>
#include <string>
#include <vector>

#include "os/files/files.hpp"

namespace userbench {

/// The hashes of some files' content, by their paths.
using FileHashes = std::map<std::string, std::string>;

/// Returns a text that changes whenever the file does, without reading it.
std::string file_stamp(const fs::path& file);

/// Hashes a file, or says that it is "missing". One of over 64 MiB counts by its size and 256
/// samples from all over it. A file is read again only once it has changed.
std::string content_hash(const fs::path& file);

FileHashes content_hashes(const std::vector<std::string>& files);

}  // namespace userbench
