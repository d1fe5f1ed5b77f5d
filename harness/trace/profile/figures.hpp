#pragma once

#include <fmt/format.h>

#include <cmath>
#include <cstdint>
#include <string>

// These functions format numbers as torch.profiler prints them.
namespace userbench {

inline std::string format_time(double us) {
  if (std::abs(us) >= 1e6) return fmt::format("{:.3f}s", us / 1e6);
  if (std::abs(us) >= 1e3) return fmt::format("{:.3f}ms", us / 1e3);
  return fmt::format("{:.3f}us", us);
}

inline std::string format_share(double part, double whole) {
  return whole > 0 ? fmt::format("{:.2f}%", 100 * part / whole) : "--";
}

inline std::string format_memory(std::int64_t bytes) {
  const auto value = static_cast<double>(bytes);
  for (const auto& [unit, size] : {std::pair{"GB", 1 << 30}, {"MB", 1 << 20}, {"KB", 1 << 10}})
    if (std::abs(value) >= size) return fmt::format("{:.2f} {}", value / size, unit);
  return fmt::format("{} B", bytes);
}

/// The line under a table that is cut short; empty if it is not.
inline std::string hidden_rows(std::size_t shown, std::size_t count) {
  return shown < count ? fmt::format("Showing {} of {} rows; --rows -1 shows all.\n", shown, count)
                       : "";
}

}  // namespace userbench
