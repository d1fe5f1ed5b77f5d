#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "os/files/files.hpp"

namespace userbench {

/// The trimmed text of one of the kernel's files; empty if there is none.
std::string read_setting(const fs::path& path);

/// The value on the first line of `text` that reads "key: value" or "key value", as the kernel's
/// files do.
std::optional<std::string> find_entry(std::string_view text, std::string_view key);

}  // namespace userbench
