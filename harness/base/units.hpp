#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace userbench {

/// Formats with three significant digits, and never an exponent: 0.0123, 41.2, 12346.
std::string format_significant(double value);

/// Formats `ms` in the unit that suits `scale_ms`, so that related figures can share a unit.
std::string format_duration(double ms, double scale_ms);
std::string format_duration(double ms);

std::string format_bytes(double bytes);

/// Formats a time or an amount of memory in the unit that suits it, and any other quantity in the
/// unit given.
std::string format_quantity(double value, std::string_view unit);

/// Formats a fraction as a whole percentage, as in "42%".
std::string format_percent(double fraction);

/// Formats a ratio as "+4.2%", or as "3.10x" if it is 2 or more.
std::string format_change(double ratio);

/// Formats a count with its noun, as in "1 step" and "2 steps".
std::string format_count(std::size_t count, std::string_view noun);

}  // namespace userbench
