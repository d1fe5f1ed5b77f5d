#pragma once

#include <optional>
#include <string>

#include "system/clock.hpp"

namespace userbench {

/// From now on SIGINT, SIGTERM and SIGHUP are noted instead of ending the process, and a closed
/// pipe is a write error. A SIGHUP that `nohup` disabled stays disabled.
void catch_stop_signals();

/// The first such signal that arrived.
std::optional<int> stop_signal();

/// "SIGSEGV".
std::string signal_name(int signal);

/// Sleeps until `fd` is readable (true), or the deadline passes, a stop signal arrives or the
/// process `child` ends (false). It never wakes to poll, which would disturb a measurement.
/// A negative `fd` is never readable.
bool wait_readable(int fd, int child, Clock::time_point deadline);

}  // namespace userbench
