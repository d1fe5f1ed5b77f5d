#include "os/time/utc.hpp"

#include <array>

namespace userbench {
namespace {

std::string format_utc(std::time_t time, const char* format) {
  std::tm parts{};
  gmtime_r(&time, &parts);
  std::array<char, 32> text{};
  return {text.data(), std::strftime(text.data(), text.size(), format, &parts)};
}

}  // namespace

std::string iso_utc(std::time_t time) { return format_utc(time, "%FT%TZ"); }

std::string compact_utc(std::time_t time) { return format_utc(time, "%Y%m%d%H%M%S"); }

std::optional<std::time_t> parse_compact_utc(const std::string& digits) {
  std::tm parts{};
  const char* rest = strptime(digits.c_str(), "%Y%m%d%H%M%S", &parts);
  return rest != nullptr && *rest == '\0' ? std::optional(timegm(&parts)) : std::nullopt;
}

}  // namespace userbench
