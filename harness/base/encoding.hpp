#pragma once

#include <cstddef>
#include <string>
#include <string_view>

// Text as editors and Windows save it.
namespace userbench {

inline constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";

/// Whether a file that starts so is in UTF-16 or UTF-32, with or without a byte-order mark.
bool is_wide_text(std::string_view start);

/// Returns the text in UTF-8, without a byte-order mark, and with LF for a CR that stands alone.
std::string decode_text(std::string bytes);

bool is_utf8(std::string_view text);

std::size_t count_line_ends(std::string_view text);

}  // namespace userbench
