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

/// How long this process has been stopped, in all. A stop cannot be timed from inside, so each one
/// counts from the making of the last PauseWatch before it.
Clock::duration time_stopped();

/// For budgets: it stands still while this process is stopped.
class Stopwatch {
 public:
  [[nodiscard]] double seconds() const {
    return seconds_since(start_ + (time_stopped() - stopped_before_));
  }

 private:
  /// Starts the listening, and marks the latest moment at which a stop cannot yet have begun.
  PauseWatch pauses_;
  Clock::time_point start_ = Clock::now();
  Clock::duration stopped_before_ = time_stopped();
};

}  // namespace userbench
