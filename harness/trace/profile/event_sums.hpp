#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "trace/events/timeline.hpp"

namespace userbench {

/// Everything by which events can be grouped, as ids into their timeline's tables.
struct EventKey {
  /// The name is kNoId for allocations outside every event.
  NameId name = kNoId;
  NameId thread = 0;
  NameId inputs = kNoId;
  NameId module = kNoId;
  NameId stack = kNoId;
  Phase phase = Phase::kForward;
  /// For work on a GPU, this is the name of the operator that launched it.
  NameId launcher = kNoId;

  bool operator==(const EventKey&) const = default;
};

struct EventKeyHash {
  std::size_t operator()(const EventKey& key) const noexcept {
    auto hash = static_cast<std::size_t>(key.phase);
    for (const NameId id : {key.name, key.thread, key.inputs, key.module, key.stack, key.launcher})
      hash = (hash * 1'000'003) + id;
    return hash;
  }
};

struct EventSums {
  EventKey key;
  std::int64_t calls = 0;
  std::int64_t self_ns = 0;
  std::int64_t total_ns = 0;
  std::int64_t self_bytes = 0;
  std::int64_t total_bytes = 0;
  std::optional<double> flops;
  /// The time of the calls that `flops` counts.
  std::int64_t flops_ns = 0;
  /// The self time of the calls that start in the slowest step.
  std::int64_t slowest_ns = 0;
};

/// Sums the events, apart from the work on a GPU, of a timeline that is sorted by nesting. FLOPs
/// are counted once: for the outermost operator with a formula, or for an operator inside it that
/// does exactly that work.
std::vector<EventSums> sum_events(const Timeline& timeline, bool with_flops,
                                  const Event* slowest_step = nullptr);

}  // namespace userbench
