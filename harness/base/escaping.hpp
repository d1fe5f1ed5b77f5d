#pragma once

#include <string>
#include <string_view>
#include <vector>

// Names come from files, so they are escaped to stay plain text in every output format.
namespace userbench {

/// Escapes `text` for an element's content, or for an attribute in double quotes.
std::string html_text(std::string_view text);

/// Escapes `text` as one CSV field, which no spreadsheet takes for a formula and no terminal for a
/// command.
std::string csv_text(std::string_view text);

/// Puts `text` in a code span, where nothing is markup, a link or a mention.
std::string markdown_code(std::string_view text);

/// Like markdown_code(), but only if `text` could be taken for markup, as an odd unit could.
std::string markdown_figure(const std::string& text);

std::string markdown_row(const std::vector<std::string>& cells);
std::string markdown_heading(const std::vector<std::string>& headings);

}  // namespace userbench
