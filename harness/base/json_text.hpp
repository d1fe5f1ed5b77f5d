#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "base/json_fwd.hpp"

// Checks on JSON's text before it is parsed, while line numbers are known and little memory is
// used.
namespace userbench {

/// Copying and printing a document recurse, so a bottomless one would overflow the stack.
inline constexpr std::size_t kDeepestJson = 100;
inline constexpr std::size_t kMostJsonValues = 250'000'000;

/// Whether a key, given with its quotes, may be in one object twice.
using MayRepeat = bool (*)(std::string_view key);

/// Returns `text` with null for NaN and Infinity. Throws an InputError that names `source` and the
/// line for a duplicate key, or past the limits above. It leaves syntax to the parser.
std::string screened_json(std::string_view text, std::string_view source, MayRepeat may_repeat);

/// Parses the files of tools that repeat keys. The last value is kept.
Json parse_json(std::string_view text, std::string_view source, MayRepeat may_repeat);

/// Converters write 2 as 2.0.
std::optional<std::int64_t> exact_integer(double number);

/// The length of the comment that `text` starts with: 0 for none, and npos for one not closed.
std::size_t comment_length(std::string_view text);

}  // namespace userbench
