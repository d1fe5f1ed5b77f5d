#pragma once

#include <x86intrin.h>

#include <cstdint>

namespace userbench {

/// Gives monotonic_ns() at half the cost, to one thread that reads it often. For a fraction of a
/// millisecond after each real reading, it counts cycles from there. It lags by under 100 ns.
class QuickClock {
 public:
  std::int64_t now_ns() {
    const std::uint64_t ticks = __rdtsc() - anchor_.ticks;
    if (ticks >= valid_ticks_) [[unlikely]]
      return read_and_anchor();
    return anchor_.ns + static_cast<std::int64_t>(
                            static_cast<double>(static_cast<std::int64_t>(ticks)) * ns_per_tick_);
  }

 private:
  struct Reading {
    std::uint64_t ticks = 0;
    std::int64_t ns = 0;
  };

  std::int64_t read_and_anchor();

  Reading anchor_;
  std::uint64_t valid_ticks_ = 0;
  double ns_per_tick_ = 0;
  /// The reading from which the tick rate is next measured.
  Reading reference_;
  double last_rate_ = 0;
};

}  // namespace userbench
