#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace userbench {

/// Splits `line` into words by a shell's quoting rules, expanding nothing. Empty when a quote is
/// left open.
std::optional<std::vector<std::string>> split_words(std::string_view line);

/// Quotes `word` so that a shell passes it on unchanged.
std::string shell_quote(std::string_view word);

/// Does the reverse of split_words().
std::string shell_line(const std::vector<std::string>& words);

}  // namespace userbench
