#include "base/escaping.hpp"

#include <algorithm>
#include <boost/algorithm/string/replace.hpp>

#include "base/text.hpp"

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
  while (!text.empty()) {
    const std::size_t plain = std::min(text.find_first_of("\"\n\r\t"), text.size());
    field += printable(text.substr(0, plain));
    if (plain < text.size()) field.append(text[plain] == '"' ? 2 : 1, text[plain]);
    text.remove_prefix(std::min(plain + 1, text.size()));
  }
  return field.find_first_of(",\"\r\n") == std::string::npos ? field : '"' + field + '"';
}

std::string markdown_code(std::string_view text) {
  std::string inner = printable(text);
  std::ranges::replace(inner, '`', '\'');
  return inner.empty() ? "" : '`' + inner + '`';
}

std::string markdown_figure(const std::string& text) {
  const bool is_plain = text.find_first_of("<[*_`@#\\&:") == std::string::npos;
  return is_plain ? printable(text) : markdown_code(text);
}

std::string markdown_row(const std::vector<std::string>& cells) {
  std::string line = "|";
  for (const std::string& cell : cells)
    line += ' ' + boost::replace_all_copy(cell, "|", "\\|") + " |";
  return line + '\n';
}

std::string markdown_heading(const std::vector<std::string>& headings) {
  return markdown_row(headings) + markdown_row(std::vector<std::string>(headings.size(), "---"));
}

}  // namespace userbench
