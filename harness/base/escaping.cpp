#include "base/escaping.hpp"

namespace userbench {

std::string html_text(std::string_view text) {
  std::string escaped;
  for (const char c : text) {
    const bool is_markup = c == '&' || c == '<' || c == '>' || c == '"';
    escaped += is_markup ? "&#" + std::to_string(c) + ';' : std::string(1, c);
  }
  return escaped;
}

std::string csv_text(std::string_view text) {
  std::string field = text.find_first_of("=+-@\t\r") == 0 ? "'" : "";
  for (const char c : text) field.append(c == '"' ? 2 : 1, c);
  return field.find_first_of(",\"\r\n") == std::string::npos ? field : '"' + field + '"';
}

}  // namespace userbench
