#include "os/time/ticks.hpp"

#include <chrono>
#include <limits>

#include "os/files/files.hpp"

namespace userbench {

bool kernel_trusts_cycle_counter() {
  const auto sources =
      try_read_file("/sys/devices/system/clocksource/clocksource0/available_clocksource");
  return sources && sources->find("tsc ") != std::string::npos;
}

std::int64_t monotonic_ns() {
  return std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count();
}

std::int64_t boot_unix_time_ns() {
  return std::chrono::nanoseconds(std::chrono::system_clock::now().time_since_epoch()).count() -
         monotonic_ns();
}

TickClock::TickClock() : use_cycle_counter_(kernel_trusts_cycle_counter()), origin_(read_both()) {}

TickClock::Reading TickClock::read_both() const {
  // The quickest of a few attempts is taken, as no interrupt will have delayed it.
  Reading best{};
  std::int64_t narrowest = std::numeric_limits<std::int64_t>::max();
  for (int attempt = 0; attempt < 5; ++attempt) {
    const std::int64_t before = now();
    const std::int64_t ns = monotonic_ns();
    const std::int64_t width = now() - before;
    if (width < narrowest) {
      narrowest = width;
      best = {.ticks = before + (width / 2), .ns = ns};
    }
  }
  return best;
}

void TickClock::calibrate() {
  const Reading end = read_both();
  if (end.ticks > origin_.ticks) {
    ns_per_tick_ =
        static_cast<double>(end.ns - origin_.ns) / static_cast<double>(end.ticks - origin_.ticks);
  }
}

std::int64_t TickClock::to_ns(std::int64_t ticks) const {
  return origin_.ns +
         static_cast<std::int64_t>(static_cast<double>(ticks - origin_.ticks) * ns_per_tick_);
}

}  // namespace userbench
