#pragma once

#include <cstdint>

#include "base/json_fwd.hpp"

namespace userbench {

/// What to record beside names, times and modules, and with what.
struct RecordOptions {
  bool shapes = false;
  bool memory = false;
  bool flops = false;
  /// 0 records no stacks.
  int stack_depth = 0;
  /// Modules matter most, so a model may be run in a way that keeps them apart.
  bool by_module = false;
  bool kineto = false;
  /// Keep the events for a trace; without, they are summed up and let go between steps.
  bool trace = true;
  /// The most events to hold at once. A million make a trace of about 150 MB, which is near what
  /// viewers can open.
  std::int64_t max_events = 1'000'000;

  JSON_MEMBERS(shapes, memory, flops, stack_depth, by_module, kineto, trace, max_events)
};

inline constexpr int kDefaultStackDepth = 10;

}  // namespace userbench
