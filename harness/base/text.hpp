#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace userbench {

std::string_view trim(std::string_view text);
std::string lowercase(std::string_view text);

/// The trimmed, non-empty parts of `text`.
std::vector<std::string> split(std::string_view text, char separator);
std::string join(const std::vector<std::string>& parts, std::string_view separator);
/// Lists a few names in full, and of many only the first and their number.
std::string list_briefly(const std::vector<std::string>& names);

/// These parsers fail unless all of `text` is a number. They ignore the locale.
std::optional<std::int64_t> parse_integer(std::string_view text);
std::optional<double> parse_number(std::string_view text);

/// Counts the edits that turn one word into the other; swapping two neighbours counts as one.
std::size_t edit_distance(std::string_view a, std::string_view b);

/// The word in `valid` that `given` is probably a typo of, if any is close enough.
std::optional<std::string> nearest(std::string_view given, const std::vector<std::string>& valid);

/// Returns "did you mean 'x'?" for the nearest valid word, or lists them all if none is near.
std::string suggest(std::string_view given, const std::vector<std::string>& valid);

bool matches_glob(const std::string& pattern, const std::string& text);

/// Replaces control characters, so that a name from a file cannot drive the terminal.
std::string printable(std::string_view text);

/// The number of UTF-8 code points.
std::size_t display_width(std::string_view text);
std::string_view truncate_to_width(std::string_view text, std::size_t width);

/// 64-bit FNV-1a in hexadecimal. Saved results hold these, so the function must never change.
std::string stable_hash(std::string_view text);

/// Gives the same hash of text that comes in pieces.
class StableHash {
 public:
  StableHash& add(std::string_view text);
  [[nodiscard]] std::string text() const;

 private:
  std::uint64_t hash_ = 0xcbf29ce484222325;
};

}  // namespace userbench
