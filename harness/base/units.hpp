#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace userbench {

/// Three significant digits, and never an exponent: 0.0123, 41.2, 12346.
std::string format_significant(double value);

/// In the unit that suits `scale_ms`, so that related figures can share one.
std::string format_duration(double ms, double scale_ms);
std::string format_duration(double ms);

std::string format_bytes(double bytes);

/// A time in the unit that suits it, and anything else in the unit given.
std::string format_quantity(double value, std::string_view unit);

/// A ratio as "+4.2%", or as "3.10x" from double up.
std::string format_change(double ratio);

/// "1 step", "2 steps".
std::string format_count(std::size_t count, std::string_view noun);

}  // namespace userbench
