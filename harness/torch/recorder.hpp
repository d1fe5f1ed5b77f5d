#pragma once

#include <cstdint>
#include <memory>
#include <mutex>
#include <vector>

#include "system/ticks.hpp"
#include "torch/thread_log.hpp"
#include "trace/timeline.hpp"

namespace userbench {

/// Records LibTorch's operators and labels on every thread, while a Recording of it exists.
/// Otherwise nothing of it is installed, so it costs nothing.
class Recorder {
 public:
  /// One at a time in a process. No operator may be running on another thread when it ends.
  class Recording {
   public:
    explicit Recording(Recorder& recorder, bool shapes = false);
    Recording(const Recording&) = delete;
    Recording& operator=(const Recording&) = delete;
    ~Recording();

   private:
    std::uint64_t callback_;
  };

  Recorder();

  /// Everything recorded so far.
  Timeline timeline();

  /// The memory that those events hold.
  [[nodiscard]] std::int64_t bytes() const;

 private:
  struct Callbacks;

  ThreadLog& log_of_this_thread();

  /// Tells a thread whether the log it remembers is this recorder's; an address could be reused.
  std::uint64_t id_;
  TickClock clock_;
  std::mutex logs_mutex_;
  std::vector<std::unique_ptr<ThreadLog>> logs_;
};

/// What recording adds to one operator call, measured now.
double calibrate_event_cost_ns(bool shapes);

}  // namespace userbench
