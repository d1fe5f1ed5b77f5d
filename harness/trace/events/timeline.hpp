#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "trace/events/inputs.hpp"
#include "trace/events/modules.hpp"
#include "trace/events/name_table.hpp"

namespace userbench {

/// The name of the span around a profiled step; the step's index follows it.
inline constexpr std::string_view kStepPrefix = "ProfilerStep#";
/// The name that all steps share in a table.
inline constexpr const char* kAnyStep = "ProfilerStep*";

std::optional<int> step_named(std::string_view name);

enum class Category : std::uint8_t {
  kOperator,
  kAnnotation,
  kPythonFrame,
  /// Says whose the events inside it are, and is never a row of a table.
  kModule,
};

enum class Phase : std::uint8_t { kForward, kBackward, kOptimizer };

std::string_view to_string(Phase phase);
Phase parse_phase(std::string_view text);

/// A span of time on one thread. Its ids are into the tables of its Timeline.
struct Event {
  std::int64_t start_ns = 0;
  std::int64_t end_ns = 0;
  /// Autograd's number for the node that it makes or runs.
  std::int64_t sequence = -1;
  NameId name = 0;
  NameId thread = 0;
  NameId inputs = kNoId;
  NameId module = kNoId;
  NameId stack = kNoId;
  Category category = Category::kOperator;
  Phase phase = Phase::kForward;
  /// Only the part so far; the call is counted with the rest.
  bool is_unfinished = false;
};

/// A thread of a process, or a stream of a device. Other tools' ids need not be numbers.
struct Thread {
  std::string process;
  std::string id;
  std::string name;
  bool is_device = false;
};

struct Allocation {
  std::int64_t time_ns = 0;
  /// Negative when freed.
  std::int64_t bytes = 0;
  /// Of all tensors, afterwards.
  std::int64_t live_bytes = 0;
  NameId thread = 0;
};

/// From a forward operator's start to that of its backward.
struct Arrow {
  std::int64_t from_ns = 0;
  std::int64_t to_ns = 0;
  NameId from_thread = 0;
  NameId to_thread = 0;
};

/// Events in any order; of two with the same span, the outer comes first.
struct Timeline {
  std::vector<Thread> threads;
  NameTable names;
  InputsTable inputs;
  /// Frames from the innermost outwards, one to a line.
  NameTable stacks;
  Modules modules;
  std::vector<Event> events;
  std::vector<Allocation> allocations;
  std::vector<Arrow> arrows;
  /// Events that were seen but could not be kept.
  std::int64_t dropped_events = 0;

  /// Adds that thread of this process, unless it is there.
  NameId local_thread(int thread_id);
};

/// Sorted.
std::vector<int> steps_of(const Timeline& timeline);

/// Keeps what starts during one of those steps, which are sorted.
void keep_steps(Timeline& timeline, const std::vector<int>& steps);

}  // namespace userbench
