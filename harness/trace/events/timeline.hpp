#pragma once

#include <array>
#include <cstdint>
#include <map>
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

/// The name of the span around a step that is the user's own code.
inline constexpr std::string_view kOwnStep = "outside the model";
/// torch.compile puts a span whose name starts so around each piece that it has compiled.
inline constexpr std::string_view kCompiledRegion = "Torch-Compiled Region";

std::optional<int> step_named(std::string_view name);

enum class Category : std::uint8_t {
  kOperator,
  kAnnotation,
  kPythonFrame,
  /// A module span tells which module owns the events inside it. It is never a row of a table.
  kModule,
  /// A call of a GPU's runtime or driver, which may launch work there or wait for it.
  kDeviceCall,
  /// A kernel, a copy or a fill on a GPU.
  kDeviceWork,
};

enum class Phase : std::uint8_t {
  kForward,
  kBackward,
  kOptimizer,
  kData,
  kPrefill,
  kDecode,
  /// What the user's own step does outside its model, its loader and its optimizer.
  kOther
};

inline constexpr std::array kPhasesInOrder{Phase::kData,   Phase::kForward,  Phase::kPrefill,
                                           Phase::kDecode, Phase::kBackward, Phase::kOptimizer,
                                           Phase::kOther};

std::string_view to_string(Phase phase);
Phase parse_phase(std::string_view text);

/// A span of time on one thread. Its ids index the tables of its Timeline.
struct Event {
  std::int64_t start_ns = 0;
  std::int64_t end_ns = 0;
  /// The sequence number of the autograd node that the event makes or runs.
  std::int64_t sequence = -1;
  NameId name = 0;
  NameId thread = 0;
  NameId inputs = kNoId;
  NameId module = kNoId;
  NameId stack = kNoId;
  /// Work on a GPU shares this number with the call that launched it. It is 0 if there is none.
  std::uint32_t correlation = 0;
  Category category = Category::kOperator;
  Phase phase = Phase::kForward;
  /// The span covers only the part of a call so far. The call is counted with its last part.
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
  /// The size is negative when memory is freed.
  std::int64_t bytes = 0;
  /// The total size of all tensors after this allocation.
  std::int64_t live_bytes = 0;
  NameId thread = 0;
};

/// An arrow from the start of a forward operator to the start of its backward node.
struct Arrow {
  std::int64_t from_ns = 0;
  std::int64_t to_ns = 0;
  NameId from_thread = 0;
  NameId to_thread = 0;
};

/// A kernel that does the work of several modules. Its time counts under `module` alone.
struct FusedKernel {
  std::string name;
  std::string module;
  /// The paths of the other modules.
  std::vector<std::string> covers;

  auto operator<=>(const FusedKernel&) const = default;
};

/// The total time of each, in microseconds.
using FusedKernels = std::map<FusedKernel, double>;

/// A trace's events, in any order, except that of two with the same span the outer comes first.
struct Timeline {
  std::vector<Thread> threads;
  NameTable names;
  InputsTable inputs;
  /// Each stack lists its frames from the innermost outwards, one to a line.
  NameTable stacks;
  Modules modules;
  std::vector<Event> events;
  std::vector<Allocation> allocations;
  std::vector<Arrow> arrows;
  FusedKernels fused;
  /// Events that were seen but could not be kept.
  std::int64_t dropped_events = 0;
  /// The work on a GPU that was left out, as it was launched before the trace began.
  std::int64_t earlier_launches = 0;

  /// Returns the index of a thread of this process, adding the thread if it is new.
  NameId local_thread(int thread_id);
};

/// Adds the threads, events, allocations and arrows of `later`, which has the same modules or more.
void append_timeline(Timeline& timeline, Timeline later);

/// The indices of the timeline's profiled steps, sorted.
std::vector<int> steps_of(const Timeline& timeline);

/// Keeps only the events and allocations that start during one of `steps`, which must be sorted.
/// Work on a GPU goes by when it was launched.
void keep_steps(Timeline& timeline, const std::vector<int>& steps);

}  // namespace userbench
