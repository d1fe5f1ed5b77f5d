#include "os/time/quick_clock.hpp"

#include <atomic>
#include <cmath>
#include <utility>

#include "os/time/ticks.hpp"

namespace userbench {
namespace {

constexpr std::uint64_t kTicksPerAnchor = 500'000;
/// A clock reading that takes longer than this was interrupted.
constexpr std::uint64_t kLongestReadingTicks = 300;
/// This span is long enough to measure the tick rate to a few parts in a million.
constexpr std::int64_t kRateSpanNs = 5'000'000;
/// The clock runs slow by this fraction, so that the next real reading is never a step back.
constexpr double kRateMargin = 1e-4;

/// Threads share the tick rate, so that a new thread need not measure it first.
std::atomic<double> confirmed_rate{0};

/// This is not a local static, because a fork could leave a local static's guard locked.
std::atomic<int> known_trust{-1};

bool is_usable() {
  if (known_trust < 0) known_trust = kernel_trusts_cycle_counter() ? 1 : 0;
  return known_trust == 1;
}

}  // namespace

std::int64_t QuickClock::read_and_anchor() {
  const std::uint64_t before = __rdtsc();
  anchor_.ns = monotonic_ns();
  anchor_.ticks = __rdtsc();
  valid_ticks_ = 0;
  if (anchor_.ticks - before > kLongestReadingTicks) return anchor_.ns;
  if (anchor_.ns - reference_.ns >= kRateSpanNs) {
    const double rate = (1 - kRateMargin) * static_cast<double>(anchor_.ns - reference_.ns) /
                        static_cast<double>(anchor_.ticks - reference_.ticks);
    // Two rates in a row must agree, which rules out the first and any that spans a suspend.
    if (std::abs(rate - std::exchange(last_rate_, rate)) < kRateMargin * rate && is_usable())
      confirmed_rate = rate;
    reference_ = anchor_;
  }
  ns_per_tick_ = confirmed_rate;
  if (ns_per_tick_ > 0) valid_ticks_ = kTicksPerAnchor;
  return anchor_.ns;
}

}  // namespace userbench
