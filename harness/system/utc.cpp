#include "system/utc.hpp"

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

}  // namespace userbench
