#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "base/json_fwd.hpp"

// What is settled on JSON's text before a tree is built, while lines are known and memory is free.
namespace userbench {

/// Copying and printing a document recurse, so a bottomless one would overflow the stack.
inline constexpr std::size_t kDeepestJson = 100;
inline constexpr std::size_t kMostJsonValues = 250'000'000;

/// Whether a key, given with its quotes, may be in one object twice.
using MayRepeat = bool (*)(std::string_view key);

/// `text` with null for NaN and Infinity. Throws an InputError that names `source` and the line for
/// a duplicate key, or past the limits above. It leaves syntax to the parser.
std::string screened_json(std::string_view text, std::string_view source, MayRepeat may_repeat);

/// For the files of tools that repeat keys. Both members are kept.
Json parse_json(std::string_view text, std::string_view source, MayRepeat may_repeat);

/// Converters write 2 as 2.0.
std::optional<std::int64_t> exact_integer(double number);

/// The length of the comment that `text` starts with: 0 for none, and npos for one not closed.
std::size_t comment_length(std::string_view text);

/// Of two `keys` that are equal, the one at the higher address. Reorders them.
std::optional<std::string_view> find_repeat(std::span<std::string_view> keys);

}  // namespace userbench
