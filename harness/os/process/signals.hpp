#pragma once

#include <optional>
#include <span>
#include <string>

#include "os/time/clock.hpp"

namespace userbench {

/// From now on SIGINT, SIGTERM and SIGHUP are noted instead of ending the process, and a closed
/// pipe is a write error. A SIGHUP that `nohup` disabled stays disabled.
void catch_stop_signals();

/// The first stop signal that arrived, if any.
std::optional<int> stop_signal();

/// Returns a name such as "SIGSEGV".
std::string signal_name(int signal);

struct Awaited {
  /// A negative descriptor is never readable.
  int fd;
  int child;
};

/// Sleeps until an entry's descriptor is readable or its process ends, and returns its index.
/// Returns nothing at the deadline or on a stop signal. It never wakes to poll, which would disturb
/// a measurement.
std::optional<std::size_t> wait_for_any(std::span<const Awaited> awaited,
                                        Clock::time_point deadline);

/// Like wait_for_any() for one process, but returns true only if `fd` is readable.
bool wait_readable(int fd, int child, Clock::time_point deadline);

}  // namespace userbench
