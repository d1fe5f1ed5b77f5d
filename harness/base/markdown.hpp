#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace userbench {

/// `text` in a code span, where nothing is markup, a link or a mention.
std::string markdown_code(std::string_view text);

/// The same only if it could be taken for one of those, as a figure with a strange unit could.
std::string markdown_figure(const std::string& text);

std::string markdown_row(const std::vector<std::string>& cells);
std::string markdown_heading(const std::vector<std::string>& headings);

}  // namespace userbench
