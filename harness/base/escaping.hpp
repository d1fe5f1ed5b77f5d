#pragma once

#include <string>
#include <string_view>

// Names come from files, so they are escaped to stay plain text in every output format.
namespace userbench {

/// Escapes `text` for an element's content, or for an attribute in double quotes.
std::string html_text(std::string_view text);

/// Escapes `text` as one CSV field, which no spreadsheet takes for a formula.
std::string csv_text(std::string_view text);

}  // namespace userbench
