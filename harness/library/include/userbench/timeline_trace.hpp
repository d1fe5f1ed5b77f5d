#pragma once

#include <cstdint>
#include <optional>

#include "userbench/tracer.hpp"

namespace userbench {

struct TimelineTraceOptions {
  /// Tracing starts at step `enable_at` and stops before step `disable_at`. Steps count from 0.
  std::int64_t enable_at = 0;
  std::optional<std::int64_t> disable_at;
  /// The number of traced steps between flushes. The last traced step is flushed too.
  std::int64_t flush_every = 100;
  /// The step that the loop starts at, for example when it resumes from a checkpoint.
  std::int64_t first_step = 0;
};

/// Turns a tracer on and off, and flushes it, in a loop. Bad options throw std::invalid_argument.
class TimelineTrace {
 public:
  explicit TimelineTrace(const TimelineTraceOptions& options = {},
                         Tracer& tracer = default_tracer());
  TimelineTrace(const TimelineTrace&) = delete;
  TimelineTrace& operator=(const TimelineTrace&) = delete;
  ~TimelineTrace();

  /// Call it after each step, outside that step's scopes.
  void step();

 private:
  [[nodiscard]] bool traces(std::int64_t step) const;

  TimelineTraceOptions options_;
  Tracer& tracer_;
  std::int64_t step_;
};

}  // namespace userbench
