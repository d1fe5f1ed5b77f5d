#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "userbench/tracer.hpp"

namespace userbench {

/// The state of a ChromeTracer, as a checkpoint saves it.
struct TracerState {
  bool enabled = true;
  std::int64_t max_events = 0;
  std::int64_t counted_events = 0;
  std::int64_t dropped_events = 0;
  std::string file;
  std::vector<TraceEvent> events;
};

std::string serialize_state(const TracerState& state);
/// Converts the saved times to this boot's clock. Throws std::invalid_argument for bad text.
TracerState parse_state(const std::string& text);

}  // namespace userbench
