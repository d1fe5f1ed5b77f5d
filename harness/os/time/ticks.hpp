#pragma once

#include <x86intrin.h>

#include <cstdint>

namespace userbench {

/// Reads CLOCK_MONOTONIC, which every process of the machine shares.
std::int64_t monotonic_ns();

/// The Unix time at which monotonic_ns() was 0.
std::int64_t boot_unix_time_ns();

/// Whether the kernel trusts the cycle counter to agree between cores and run at one rate.
bool kernel_trusts_cycle_counter();

/// A clock that is cheap to read now and converted to monotonic_ns() later. It uses the cycle
/// counter where the kernel trusts that to agree between cores.
class TickClock {
 public:
  TickClock();

  [[nodiscard]] std::int64_t now() const {
    return use_cycle_counter_ ? static_cast<std::int64_t>(__rdtsc()) : monotonic_ns();
  }

  /// Measures the tick rate over the clock's life so far. Call it before to_ns().
  void calibrate();
  [[nodiscard]] std::int64_t to_ns(std::int64_t ticks) const;

 private:
  struct Reading {
    std::int64_t ticks;
    std::int64_t ns;
  };

  [[nodiscard]] Reading read_both() const;

  bool use_cycle_counter_;
  Reading origin_;
  double ns_per_tick_ = 1;
};

}  // namespace userbench
