#include "base/units.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>

namespace userbench {

std::string format_significant(double value) {
  if (value == 0 || !std::isfinite(value)) return fmt::format("{}", value);
  // The factor moves 9.996, which rounds to 10.0, into the next decade.
  const int magnitude = static_cast<int>(std::floor(std::log10(std::abs(value) * 1.0005)));
  return fmt::format("{:.{}f}", value, std::clamp(2 - magnitude, 0, 12));
}

std::string format_duration(double ms, double scale_ms) {
  const double scale = std::abs(scale_ms);
  if (scale >= 1e3) return format_significant(ms / 1e3) + " s";
  if (scale >= 1 || scale == 0) return format_significant(ms) + " ms";
  if (scale >= 1e-3) return format_significant(ms * 1e3) + " us";
  return format_significant(ms * 1e6) + " ns";
}

std::string format_duration(double ms) { return format_duration(ms, ms); }

std::string format_bytes(double bytes) {
  constexpr std::array kUnits{"B", "KiB", "MiB", "GiB", "TiB"};
  std::size_t unit = 0;
  while (std::abs(bytes) >= 1024 && unit + 1 < kUnits.size()) {
    bytes /= 1024;
    ++unit;
  }
  return fmt::format("{} {}", format_significant(bytes), kUnits.at(unit));
}

std::string format_quantity(double value, std::string_view unit) {
  if (unit == "ms" || unit == "s") return format_duration(unit == "s" ? value * 1e3 : value);
  if (unit == "GB" && value >= 0) return format_bytes(value * 1e9);
  return unit.empty() ? format_significant(value)
                      : fmt::format("{} {}", format_significant(value), unit);
}

std::string format_percent(double fraction) { return fmt::format("{:.0f}%", 100 * fraction); }

std::string format_change(double ratio) {
  if (ratio > 1000) return "over 1000x";
  if (ratio > 0.9995 && ratio < 1) ratio = 1;  // avoids printing "-0.0%"
  return ratio >= 2 ? format_significant(ratio) + "x" : fmt::format("{:+.1f}%", 100 * (ratio - 1));
}

std::string format_count(std::size_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

}  // namespace userbench
