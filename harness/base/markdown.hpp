#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace userbench {

/// Puts `text` in a code span, where nothing is markup, a link or a mention.
std::string markdown_code(std::string_view text);

/// Like markdown_code(), but only if `text` could be taken for markup, as an odd unit could.
std::string markdown_figure(const std::string& text);

std::string markdown_row(const std::vector<std::string>& cells);
std::string markdown_heading(const std::vector<std::string>& headings);

}  // namespace userbench
