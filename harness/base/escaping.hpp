#pragma once

#include <string>
#include <string_view>

// Names come from files, and must stay text wherever they are written.
namespace userbench {

/// For an element's content, or an attribute in double quotes.
std::string html_text(std::string_view text);

/// One field, which no spreadsheet takes for a formula.
std::string csv_text(std::string_view text);

}  // namespace userbench
