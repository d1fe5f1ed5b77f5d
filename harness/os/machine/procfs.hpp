#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/text.hpp"
#include "os/files/files.hpp"

namespace userbench {

/// The trimmed text of one of the kernel's files; empty if there is none.
inline std::string read_setting(const fs::path& path) {
  return std::string(trim(try_read_file(path).value_or("")));
}

/// The value on the first line of `text` that reads "key: value" or "key value", as the kernel's
/// files do.
inline std::optional<std::string> find_entry(std::string_view text, std::string_view key) {
  for (const std::string& line : split(text, '\n')) {
    std::size_t end = line.find(':');
    if (end == std::string::npos) end = line.find(' ');
    if (end != std::string::npos && trim(line.substr(0, end)) == key)
      return std::string(trim(line.substr(end + 1)));
  }
  return std::nullopt;
}

/// The number that starts such a value, as in "VmHWM: 1024 kB".
inline std::optional<std::int64_t> find_count(std::string_view text, std::string_view key) {
  const std::string entry = find_entry(text, key).value_or("");
  return parse_integer(entry.substr(0, entry.find(' ')));
}

}  // namespace userbench
