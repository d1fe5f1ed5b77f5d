#pragma once

#include <cstdint>
#include <optional>

#include "userbench/tracer.hpp"

namespace userbench {

struct TimelineTraceOptions {
  /// Steps count from 0. The first traced, and the first after it that is not.
  std::int64_t enable_at = 0;
  std::optional<std::int64_t> disable_at;
  /// Traced steps between flushes. It also flushes after the last.
  std::int64_t flush_every = 100;
  /// The step that the loop starts at, as after a checkpoint.
  std::int64_t first_step = 0;
};

/// Switches and flushes a tracer for a loop. Bad options throw std::invalid_argument.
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
