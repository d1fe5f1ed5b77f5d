#pragma once

#include <memory>
#include <set>

#include "base/json_fwd.hpp"
#include "models/spec/model_config.hpp"
#include "protocol/worker.hpp"
#include "results/metrics.hpp"
#include "run/engine.hpp"
#include "run/flag_list.hpp"
#include "run/workers/launch.hpp"

namespace userbench {

inline constexpr int kMostSteps = 10'000'000;
inline constexpr int kMostThreads = 4096;
/// A case has this setting if the Python engine runs it in place of a C++ worker.
inline constexpr const char* kEngineSetting = "engine";

/// What a case runs, as its suite chose it.
struct Subject {
  /// The case's id starts with this.
  std::string name;
  /// The flags that choose it again. The details come last in a command.
  FlagList flags;
  FlagList details;
  /// The worker half that loads it, if that is not the one named after the suite.
  std::string loader;
  std::optional<ModelDefinition> model;
  /// A subject that is no model is defined by JSON text, which only its suite understands.
  std::string definition = "{}";
  /// This is set when the definition names files, so that its own hash would miss their content.
  std::string content_hash;
  /// A subject that is typed whole, as a statement is, ends a command that is named after the
  /// suite.
  std::string operand;
  /// A file or a Python model runs in its own precision unless the settings name one.
  bool has_own_precision = false;
  /// The model's `source` is Python code, and not a plugin's.
  bool is_python_code = false;
  /// The command gave a built-in model a smaller batch than `run` would.
  bool has_lowered_batch = false;
  /// A case whose requests have several shapes has the model's definitions at the others here.
  std::vector<std::string> other_shapes;
  /// The values of --param, as they were typed.
  std::map<std::string, std::string> parameters;
  /// The user's own command, with those values in it.
  std::vector<std::string> command;

  JSON_MEMBERS(name, flags, details, loader, model, definition, content_hash, operand,
               has_own_precision, is_python_code, has_lowered_batch, other_shapes, parameters,
               command)
};

/// Why a case cannot run.
struct Refusal {
  /// The option to blame, if there is one.
  std::string key;
  std::string reason;

  [[nodiscard]] std::string text() const;

  JSON_MEMBERS(key, reason)
};

/// How many steps a process runs. A count that is absent is found by measuring.
struct Pacing {
  std::optional<int> warmup_steps;
  std::optional<int> timed_steps;
  /// Step time for the whole case, shared by its processes.
  double budget_s = 10;

  JSON_MEMBERS(warmup_steps, timed_steps, budget_s)
};

struct Profiling {
  bool enabled = false;
  /// Sorted indexes from the process's first step. With none, a few follow the timed steps.
  std::vector<int> steps;
  RecordOptions record;
  bool gzip = false;

  JSON_MEMBERS(enabled, steps, record, gzip)
};

/// Where a case's processes run.
struct Layout {
  /// One process runs for each, side by side. With none, one process runs unpinned.
  std::vector<Placement> instances;
  /// The flags that ask for this layout.
  FlagList flags;
  /// Bind threads to cores even when unpinned. Left to the scheduler, one process of a comparison
  /// can be luckier than another throughout.
  bool binds_threads = false;
  /// Keep malloc from making one process luckier than another.
  bool steadies_heap = false;
  /// Give each process another layout of its heap, so that the luck of one does not last.
  bool scatters_heap = false;
  bool hides_gpus = false;
  /// The user chose the allocator. If that is the system's, the settings do not show it.
  bool names_allocator = false;
  std::optional<WorkspacePlace> workspace;
  /// A workspace that only this case and its copies have lasts for as long as they hold this.
  std::shared_ptr<const void> workspace_owner;
  /// A command may run without a workspace.
  bool runs_in_place = false;
  /// See Launch::side_variables.
  Variables side_variables;

  JSON_MEMBERS(instances, flags, binds_threads, steadies_heap, scatters_heap, hides_gpus,
               names_allocator, workspace, runs_in_place, side_variables)
};

/// Returns what a result saves in place of a value that --env gave.
std::string hash_of_variable(const std::string& value);

/// All that a case is. Flags and YAML are parsed into it once, and a study that wants another case
/// copies it and changes members.
struct CaseSpec {
  std::string suite;
  Subject subject;
  Settings settings;
  /// The saved keys of the settings that the id names.
  std::set<std::string> keys_in_id;
  /// The keys of the suite's own settings that apply as the model runs, and so change no export.
  std::set<std::string> keys_of_running;
  Engine engine;
  Layout layout;
  Pacing pacing;
  Profiling profiling;
  MetricChoice metrics;
  /// How many times its processes are launched, one launch after the other.
  int repeats = 1;
  std::optional<double> timeout_s;
  /// With --accuracy, this is the file of --reference, or empty for the same model in fp32.
  std::optional<std::string> reference;
  /// Only a microbenchmark has a method.
  std::optional<Method> method;
  bool in_process = false;
  /// This is set in a copy that is only profiled. See needs_instrumented_copy().
  bool instrumented = false;
  /// What planning already found doubtful.
  std::vector<std::string> warnings;
  /// The resolver sets this. A plan holds such a case only if it comes from a list or a race.
  std::optional<Refusal> refusal;

  [[nodiscard]] std::string id() const;
  /// Returns a hash of what a step computes, which tells a changed model from a slower one.
  /// Only loading can tell the `sources` of a Python model.
  [[nodiscard]] std::string workload(const FileHashes& sources = {}) const;
  /// Returns the user's files that it names, and that each of its processes reads anew.
  [[nodiscard]] std::vector<std::string> named_files() const;
  /// Returns a key of `environ` for each variable of --env that is not saved, with a hash of its
  /// value.
  [[nodiscard]] Fields variable_hashes() const;
  /// The flags and the command run this case alone, and measure it in the same way.
  [[nodiscard]] FlagList flags() const;
  [[nodiscard]] std::string command() const;
  [[nodiscard]] bool is_command() const { return !subject.command.empty(); }
  [[nodiscard]] Engine runner() const { return engine.runner(settings); }
  /// Whether the Python engine makes a file of the model, which the runner then loads.
  [[nodiscard]] bool is_exported() const { return runner().kind != engine.kind; }
  /// Compiled kernels have names in a profile only with code that slows each call, so such a case
  /// is timed in one process and profiled in another.
  [[nodiscard]] bool needs_instrumented_copy() const {
    return !instrumented && engine.is_python() &&
           (settings.backend == kCompileBackend || settings.backend == "aoti");
  }
  /// Returns the variables of --env, and the one that says which GPUs a process may see.
  [[nodiscard]] Variables own_variables() const;
  /// Throws an InputError if a program that the case needs is missing.
  void require_engines() const;
  /// Throws an InputError if the case's allocator is not installed.
  [[nodiscard]] Launch launch() const;
  [[nodiscard]] LoadRequest load_request() const;
  /// Returns the case as a result lists it before it has run.
  [[nodiscard]] CaseResult pending_result() const;

  JSON_MEMBERS(suite, subject, settings, keys_in_id, keys_of_running, engine, layout, pacing,
               profiling, metrics, repeats, timeout_s, reference, method, in_process, instrumented,
               warnings, refusal)
};

}  // namespace userbench
