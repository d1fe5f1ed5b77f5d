#include "base/text.hpp"

#include <fmt/ranges.h>
#include <fnmatch.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <numeric>

namespace userbench {
namespace {

template <class Number>
std::optional<Number> parse_whole(std::string_view text) {
  Number value{};
  const char* end = std::to_address(text.end());
  const auto [stop, error] = std::from_chars(std::to_address(text.begin()), end, value);
  if (error != std::errc{} || stop != end) return std::nullopt;
  return value;
}

bool starts_code_point(char byte) { return (static_cast<unsigned char>(byte) & 0xC0U) != 0x80U; }

}  // namespace

std::string_view trim(std::string_view text) {
  constexpr std::string_view kBlanks = " \t\r\n";
  const std::size_t first = text.find_first_not_of(kBlanks);
  if (first == std::string_view::npos) return {};
  return text.substr(first, text.find_last_not_of(kBlanks) - first + 1);
}

std::string lowercase(std::string_view text) {
  std::string lower(text);
  for (char& c : lower)
    if (c >= 'A' && c <= 'Z') c = static_cast<char>(c - 'A' + 'a');
  return lower;
}

std::vector<std::string> split(std::string_view text, char separator) {
  std::vector<std::string> parts;
  for (std::size_t start = 0; start < text.size();) {
    const std::size_t end = std::min(text.find(separator, start), text.size());
    const std::string_view part = trim(text.substr(start, end - start));
    if (!part.empty()) parts.emplace_back(part);
    start = end + 1;
  }
  return parts;
}

std::string join(const std::vector<std::string>& parts, std::string_view separator) {
  return fmt::to_string(fmt::join(parts, separator));
}

std::optional<std::int64_t> parse_integer(std::string_view text) {
  return parse_whole<std::int64_t>(text);
}

std::optional<double> parse_number(std::string_view text) {
  const std::optional<double> value = parse_whole<double>(text);
  return value && std::isfinite(*value) ? value : std::nullopt;
}

std::size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<std::size_t> older(b.size() + 1);
  std::vector<std::size_t> previous(b.size() + 1);
  std::vector<std::size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (std::size_t i = 1; i <= a.size(); ++i) {
    older.swap(previous);
    previous.swap(row);
    row[0] = i;
    for (std::size_t j = 1; j <= b.size(); ++j) {
      const std::size_t replaced = previous[j - 1] + (a[i - 1] == b[j - 1] ? 0 : 1);
      row[j] = std::min({previous[j] + 1, row[j - 1] + 1, replaced});
      if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
        row[j] = std::min(row[j], older[j - 2] + 1);
    }
  }
  return row.back();
}

std::optional<std::string> nearest(std::string_view given, const std::vector<std::string>& valid) {
  constexpr std::size_t kLongestTypo = 1000;
  if (valid.empty() || given.size() > kLongestTypo) return std::nullopt;
  const std::string wanted = lowercase(given);
  const auto distance = [&](const std::string& name) {
    const std::string candidate = lowercase(name);
    const std::size_t edits = edit_distance(wanted, candidate);
    // A prefix matches without its last letter, so that "latency" finds "latencies".
    const bool abbreviated =
        wanted.size() >= 5 && candidate.starts_with(wanted.substr(0, wanted.size() - 1));
    return abbreviated ? std::min<std::size_t>(edits, 2) : edits;
  };
  const std::string& best = *std::ranges::min_element(valid, {}, distance);
  if (distance(best) > std::max<std::size_t>(2, wanted.size() / 3)) return std::nullopt;
  return best;
}

std::string suggest(std::string_view given, const std::vector<std::string>& valid) {
  if (const auto meant = nearest(given, valid)) return fmt::format("did you mean '{}'?", *meant);
  return valid.empty() ? "there is nothing to choose from" : "choose from " + join(valid, ", ");
}

std::string list_briefly(const std::vector<std::string>& names) {
  constexpr std::size_t kMostListed = 3;
  if (names.size() <= kMostListed) return join(names, ", ");
  return fmt::format("{} and {} more", names.front(), names.size() - 1);
}

bool matches_glob(const std::string& pattern, const std::string& text) {
  return fnmatch(pattern.c_str(), text.c_str(), 0) == 0;
}

std::string printable(std::string_view text) {
  std::string safe(text);
  std::ranges::replace_if(
      safe, [](char c) { return static_cast<unsigned char>(c) < ' ' || c == '\x7f'; }, '?');
  // U+0080 to U+009F are control characters too.
  for (auto at = safe.find('\xc2'); at != std::string::npos; at = safe.find('\xc2', at + 1))
    if (static_cast<unsigned char>(safe[at + 1]) / 32 == 4) safe.replace(at, 2, "?");
  return safe;
}

std::size_t display_width(std::string_view text) {
  return static_cast<std::size_t>(std::ranges::count_if(text, starts_code_point));
}

std::string_view truncate_to_width(std::string_view text, std::size_t width) {
  std::size_t seen = 0;
  for (std::size_t i = 0; i < text.size(); ++i)
    if (starts_code_point(text[i]) && seen++ == width) return text.substr(0, i);
  return text;
}

StableHash& StableHash::add(std::string_view text) {
  for (const char c : text) hash_ = (hash_ ^ static_cast<unsigned char>(c)) * 0x100000001b3;
  return *this;
}

std::string StableHash::text() const { return fmt::format("{:016x}", hash_); }

std::string stable_hash(std::string_view text) { return StableHash().add(text).text(); }

}  // namespace userbench
