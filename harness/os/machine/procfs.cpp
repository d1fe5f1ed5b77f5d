#include "os/machine/procfs.hpp"

#include "base/text.hpp"

namespace userbench {

std::string read_setting(const fs::path& path) {
  return std::string(trim(try_read_file(path).value_or("")));
}

std::optional<std::string> find_entry(std::string_view text, std::string_view key) {
  for (const std::string& line : split(text, '\n')) {
    std::size_t end = line.find(':');
    if (end == std::string::npos) end = line.find(' ');
    if (end != std::string::npos && trim(line.substr(0, end)) == key) {
      return std::string(trim(line.substr(end + 1)));
    }
  }
  return std::nullopt;
}

}  // namespace userbench
