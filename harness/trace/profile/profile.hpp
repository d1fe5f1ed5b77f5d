#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "base/json_fwd.hpp"
#include "os/machine/peaks.hpp"
#include "trace/events/timeline.hpp"

namespace userbench {

struct RowThread {
  std::string id;
  /// Tells threads of several processes apart too.
  std::string label;

  auto operator<=>(const RowThread&) const = default;
};

/// Work with a known number of floating-point operations.
struct CountedWork {
  double flops = 0;
  double us = 0;
  /// The size of its inputs. It is known only if all are float32, which is what limits are measured
  /// for.
  std::optional<double> input_bytes;

  [[nodiscard]] double gigaflops_per_second() const { return us > 0 ? flops / us / 1e3 : 0; }
};

/// How near some work came to the least time that the machine allows it.
struct LimitShare {
  double fraction = 0;
  /// Reading its inputs takes the machine longer than its arithmetic does.
  bool is_memory_bound = false;
};

/// The events that agree in name and in all that was kept apart, summed over the profiled steps.
struct ProfileRow {
  std::string name;
  std::int64_t calls = 0;
  double self_us = 0;
  double total_us = 0;

  std::optional<std::string> shapes;
  /// Set whenever modules are kept apart; `module` is then empty for work that is in none.
  std::optional<Phase> phase;
  std::optional<std::string> module;
  /// Frames from the innermost outwards, one to a line.
  std::optional<std::string> stack;
  std::optional<RowThread> thread;
  /// For work on a GPU, this is the operator that launched it, whose `shapes` it has.
  std::optional<std::string> launcher;

  std::set<std::string> dtypes;
  std::optional<CountedWork> work;
  /// The bytes allocated less those freed.
  std::int64_t self_bytes = 0;
  std::int64_t total_bytes = 0;
  /// The part of `self_us` that lies in the profile's slowest step.
  double slowest_us = 0;

  [[nodiscard]] double average_us() const;
  [[nodiscard]] bool waits_for_workers() const {
    return name.find("_MultiProcessingDataLoaderIter") != std::string::npos;
  }
  /// Whether the operator copies a tensor, as a change of dtype or layout does.
  [[nodiscard]] bool is_conversion() const {
    return name == "aten::_to_copy" || name == "aten::clone";
  }
  /// Adds the other's figures.
  void add(const ProfileRow& other);
};

struct MemoryPeak {
  std::int64_t bytes = 0;
  /// The outermost operator that was running.
  std::optional<std::string> name;
  std::optional<std::string> module;

  void json_members(auto& member) {
    member.required("bytes", bytes);
    JSON_EACH(member, name, module);
  }
};

/// The bytes of tensors by what they are for, each at its largest in a step.
struct MemoryUse {
  /// Only an engine can tell these three.
  std::int64_t weights = 0;
  std::int64_t gradients = 0;
  std::int64_t optimizer_state = 0;
  /// The most that a forward pass held of what it had allocated itself.
  std::int64_t activations = 0;

  JSON_MEMBERS(weights, gradients, optimizer_state, activations)
};

/// What a GPU did in one step, and what the host was doing whenever the GPU waited for it.
struct DeviceStep {
  /// The time that the host or the GPU spent on the step, whichever is longer.
  double span_us = 0;
  /// The time in which any stream worked.
  double busy_us = 0;
  double data_us = 0;
  double optimizer_us = 0;
  /// The host had itself just waited for the GPU.
  double after_syncs_us = 0;
  /// The waits were short ones, each for the next launch, or else long ones.
  double launching_us = 0;
  double host_work_us = 0;
  std::int64_t launches = 0;
  std::int64_t syncs = 0;

  JSON_MEMBERS(span_us, busy_us, data_us, optimizer_us, after_syncs_us, launching_us, host_work_us,
               launches, syncs)
};

/// An operator that a module calls this often in one step is taken to be in a loop.
inline constexpr double kCallsInLoop = 16;

struct Profile {
  /// Indexes from the process's first step.
  std::vector<int> steps;
  /// The time of each. It is saved only if one of them stalled.
  std::vector<double> steps_us;
  std::vector<ProfileRow> rows;
  /// What ran on a GPU, which is no part of the CPU's time.
  std::vector<ProfileRow> device_rows;
  /// There are none unless the work on a GPU could be linked to its launches.
  std::vector<DeviceStep> device_steps;
  Modules modules;
  FusedKernels fused;
  /// Why the modules are missing, or how far they can be trusted.
  std::string module_note;
  /// What stands in a table for a module that is not known.
  std::string unknown_module;
  bool has_flops = false;
  /// The machine's limits for the threads that ran, if `doctor` has saved them.
  std::optional<Limits> limits;
  /// Set when memory was recorded.
  std::optional<MemoryPeak> peak;
  std::optional<MemoryUse> memory;
  /// With memory, the bytes of all the tensors that the steps made.
  std::optional<std::int64_t> allocated_bytes;
  /// The self time of all rows, by the name of their phase.
  std::map<std::string, double> phases_us;
  /// The sampled time of the phase `other`, by the innermost frame of the user's own code.
  std::map<std::string, double> outside_us;
  /// Stacks were recorded, and the times of Python code come from other steps, without them.
  bool has_plain_times = false;
  /// The fixes that would change how the model runs, such as "compile", if its engine could tell.
  /// Any other that the engine can apply is so already, or has nothing to apply to.
  std::optional<std::vector<std::string>> open_fixes;
  /// The nodes that autograd made, if no backward pass ran any.
  std::int64_t unused_nodes = 0;
  std::int64_t events = 0;
  std::int64_t dropped_events = 0;
  /// What recording adds to one event, where that was calibrated.
  std::optional<double> event_cost_ns;
  std::vector<std::string> notes;

  /// Why the trace is missing, if writing it failed.
  std::string trace_error;

  /// Returns the number of steps that the rows sum over. A trace that marks no step counts as one.
  [[nodiscard]] double step_count() const {
    return std::max(1.0, static_cast<double>(steps.size()));
  }
  [[nodiscard]] bool has_device() const { return !device_steps.empty(); }
  /// Returns the position in `steps_us` of a step that took clearly longer than the usual one.
  [[nodiscard]] std::optional<std::size_t> stalled_step() const;
  [[nodiscard]] double self_total_us() const;
  [[nodiscard]] std::optional<double> overhead_us() const;
  [[nodiscard]] std::optional<LimitShare> share_of_limit(const ProfileRow& row) const;
};

/// One of the user's functions, by its line that has the most time, and its share of the phase
/// `other`.
struct OutsideFunction {
  std::string frame;
  double share = 0;
};

/// Returns those that have at least a tenth of that phase, with the largest first.
std::vector<OutsideFunction> outside_functions(const Profile& profile);

/// Returns a label such as "layer1.0.conv1 (Conv2d)" or "(no module)".
std::string module_label(const Profile& profile, const std::optional<std::string>& path);

void to_json(Json& json, const Profile& profile);
void from_json(const Json& json, Profile& profile);

}  // namespace userbench
