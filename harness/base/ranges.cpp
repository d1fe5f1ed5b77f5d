#include "base/ranges.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.hpp"

namespace userbench {

std::string format_ranges(const std::vector<int>& numbers) {
  std::vector<std::string> ranges;
  for (std::size_t first = 0; first < numbers.size();) {
    std::size_t last = first;
    while (last + 1 < numbers.size() && numbers[last + 1] == numbers[last] + 1) ++last;
    ranges.push_back(first == last ? fmt::to_string(numbers[first])
                                   : fmt::format("{}-{}", numbers[first], numbers[last]));
    first = last + 1;
  }
  return join(ranges, ",");
}

std::optional<std::vector<int>> parse_ranges(std::string_view text, int highest) {
  std::vector<std::pair<std::int64_t, std::int64_t>> ranges;
  for (const std::string& range : split(text, ',')) {
    const std::size_t dash = range.find('-');
    const auto first = parse_integer(trim(range.substr(0, dash)));
    const auto last =
        dash == std::string::npos ? first : parse_integer(trim(range.substr(dash + 1)));
    if (!first || !last || *last < *first || *last > highest) return std::nullopt;
    ranges.emplace_back(*first, *last);
  }
  if (ranges.empty()) return std::nullopt;
  std::ranges::sort(ranges);
  std::vector<int> numbers;
  std::int64_t next = 0;
  for (const auto& [first, last] : ranges)
    for (next = std::max(next, first); next <= last; ++next)
      numbers.push_back(static_cast<int>(next));
  return numbers;
}

}  // namespace userbench
