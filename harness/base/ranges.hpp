#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace userbench {

/// Sorted numbers as "0-3,8".
std::string format_ranges(const std::vector<int>& numbers);

/// The reverse, sorted and without repeats. Empty when malformed or above `highest`.
std::optional<std::vector<int>> parse_ranges(std::string_view text, int highest);

}  // namespace userbench
