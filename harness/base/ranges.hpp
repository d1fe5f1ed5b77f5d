#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace userbench {

/// Formats sorted numbers as in "0-3,8".
std::string format_ranges(const std::vector<int>& numbers);

/// Parses "0-3,8" into sorted, distinct numbers. Empty if malformed or one is above `highest`.
std::optional<std::vector<int>> parse_ranges(std::string_view text, int highest);

}  // namespace userbench
