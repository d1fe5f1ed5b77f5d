#pragma once

#include <cstdint>

#include "os/time/clock.hpp"

namespace userbench {

/// Tells whether, since it was made, this process was stopped and continued, as by Ctrl-Z and `fg`,
/// or the machine was suspended. The first one made starts listening for SIGCONT.
class PauseWatch {
 public:
  PauseWatch();

  [[nodiscard]] bool was_paused() const;

 private:
  std::int64_t continuations_;
  Clock::duration slept_;
};

/// The total time that this process has been stopped. A process cannot time its own stop, so each
/// stop counts from when the last PauseWatch before it was made.
Clock::duration time_stopped();

/// A stopwatch for time budgets, which stands still while this process is stopped.
class Stopwatch {
 public:
  [[nodiscard]] double seconds() const {
    return seconds_since(start_ + (time_stopped() - stopped_before_));
  }

 private:
  /// This starts listening for SIGCONT, and records that the process was running at the start.
  PauseWatch pauses_;
  Clock::time_point start_ = Clock::now();
  Clock::duration stopped_before_ = time_stopped();
};

}  // namespace userbench
