#include "userbench/timeline_trace.hpp"

#include <stdexcept>

#include "base/errors.hpp"

namespace userbench {

TimelineTrace::TimelineTrace(const TimelineTraceOptions& options, Tracer& tracer)
    : options_(options), tracer_(tracer), step_(options.first_step) {
  if (options.enable_at < 0 || options.flush_every < 1 || !traces(options.enable_at))
    throw std::invalid_argument(
        "a TimelineTrace needs 0 <= enable_at < disable_at, and flush_every of at least 1");
  tracer_.enable(traces(step_));
}

TimelineTrace::~TimelineTrace() {
  try {
    // A loop that ended before tracing began also flushes, to warn why it has no events.
    if (traces(step_) || step_ < options_.enable_at) tracer_.flush();
  } catch (const std::exception& error) {
    report_error(error);
  }
}

bool TimelineTrace::traces(std::int64_t step) const {
  return step >= options_.enable_at && (!options_.disable_at || step < *options_.disable_at);
}

void TimelineTrace::step() {
  const bool was_traced = traces(step_++);
  if (was_traced && (!traces(step_) || (step_ - options_.enable_at) % options_.flush_every == 0))
    tracer_.flush();
  if (was_traced != traces(step_)) tracer_.enable(!was_traced);
}

}  // namespace userbench
