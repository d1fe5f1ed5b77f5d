#pragma once

#include <string_view>

namespace userbench {

/// The shortest time resolved, in seconds: a few cycles, of which the loop takes one or two.
inline constexpr double kShortestResolved = 1.5e-9;

struct TimeUnit {
  std::string_view symbol;
  std::string_view name;
  double seconds;

  /// The largest unit in which `time` is at least 1.
  static constexpr TimeUnit of(double time) {
    if (time < 1e-6) return {"ns", "nanoseconds", 1e-9};
    if (time < 1e-3) return {"us", "microseconds", 1e-6};
    if (time < 1) return {"ms", "milliseconds", 1e-3};
    return {"s", "seconds", 1};
  }
};

}  // namespace userbench
