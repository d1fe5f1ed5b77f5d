#include "os/time/utc.hpp"

#include <fmt/chrono.h>

#include "base/text.hpp"

namespace userbench {

std::string iso_utc(std::time_t time) { return fmt::format("{:%FT%TZ}", fmt::gmtime(time)); }

std::string compact_utc(std::time_t time) {
  return fmt::format("{:%Y%m%d%H%M%S}", fmt::gmtime(time));
}

std::optional<std::time_t> parse_compact_utc(const std::string& digits) {
  std::tm parts{};
  const char* rest = strptime(digits.c_str(), "%Y%m%d%H%M%S", &parts);
  return rest != nullptr && *rest == '\0' ? std::optional(timegm(&parts)) : std::nullopt;
}

namespace {

constexpr std::size_t kTimeDigits = 14;

std::string digits_of(std::string text) {
  std::erase_if(text, [](char c) { return c < '0' || c > '9'; });
  return text;
}

}  // namespace

std::string time_in(const std::string& text) {
  const std::string digits = digits_of(text);
  return digits.size() < kTimeDigits ? "" : digits.substr(0, kTimeDigits);
}

std::string utc_in(const std::string& timestamp) {
  std::string digits = time_in(timestamp);
  const std::optional<std::time_t> local = parse_compact_utc(digits);
  const std::size_t sign = timestamp.find_first_of("+-", timestamp.find(':'));
  if (!local || sign == std::string::npos) return digits;
  const std::string offset = (digits_of(timestamp.substr(sign)) + "0000").substr(0, 4);
  const std::time_t minutes =
      (*parse_integer(offset.substr(0, 2)) * 60) + *parse_integer(offset.substr(2));
  return compact_utc(*local + (60 * (timestamp[sign] == '+' ? -minutes : minutes)));
}

}  // namespace userbench
