#pragma once

#include <algorithm>
#include <map>
#include <optional>
#include <ranges>
#include <set>
#include <unordered_map>

#include "base/json_fwd.hpp"
#include "os/machine/topology.hpp"
#include "os/process/usage.hpp"
#include "results/load_point.hpp"
#include "results/race.hpp"
#include "results/series.hpp"
#include "results/settings.hpp"
#include "results/status.hpp"
#include "trace/profile/profile.hpp"
#include "trace/profile/table.hpp"

namespace userbench {

/// What Callgrind counted in a loop, for all its runs together.
struct InstructionCounts {
  std::int64_t runs = 1;
  /// The instruction set of the kernels that ran, such as "AVX2".
  std::string isa;
  std::int64_t total = 0;
  /// The total without the loader's and the allocator's instructions.
  std::int64_t denoised = 0;
  /// Each function's own instructions. Overloads and instances of a template are summed.
  std::map<std::string, std::int64_t> functions;
  /// The dispatcher's entry to each operator, with all that it calls.
  std::map<std::string, std::int64_t> operators;

  [[nodiscard]] double per_run(std::int64_t count) const {
    return static_cast<double>(count) / static_cast<double>(std::max<std::int64_t>(runs, 1));
  }

  JSON_MEMBERS(runs, isa, total, denoised, functions, operators)
};

/// What torch.compile did in a process. The steps in which it worked were run again.
struct Compilation {
  /// The time of the first step, in which the model was compiled.
  double ms = 0;
  std::int64_t graph_breaks = 0;
  /// How many later steps compiled something, their time, and the cause of the last.
  std::int64_t recompiles = 0;
  double recompile_ms = 0;
  std::string recompile_reason;
  /// Why the graph first broke, and at which line of the user's code.
  std::string graph_break_reason;
  std::string graph_break_source;

  void json_members(auto& member) {
    JSON_EACH(member, ms, graph_breaks, recompiles, recompile_ms, recompile_reason);
    JSON_EACH(member.if_set, graph_break_reason, graph_break_source);
  }
};

/// What one worker process measured. Profiled steps are left out.
struct ProcessSamples {
  int pid = 0;
  std::optional<double> load_ms;
  /// This is unknown when the first step was profiled.
  std::optional<double> first_step_ms;
  std::vector<double> warmup_ms;
  std::vector<double> steps_ms;
  /// The samples in each timed step, if some step did not have the case's batch size.
  std::vector<double> batch_sizes;
  /// What the suite measured besides the time of a step.
  std::vector<Series> series;
  /// The streams of requests that it answered, of which a search has several.
  std::vector<LoadPoint> loads;
  std::optional<std::int64_t> peak_rss_bytes;
  /// The most that its child processes held at once, without the pages that they share.
  std::int64_t children_peak_bytes = 0;
  /// The part of `peak_rss_bytes` that is shared libraries.
  std::optional<std::int64_t> library_bytes;
  /// Why each phase ended. A phase that was cut short has no reason.
  std::string warmup_stop_reason;
  std::string stop_reason;
  /// What the kernel counted during the timed steps.
  Usage usage;
  /// Steps that spanned a pause, and so were discarded.
  int redone_steps = 0;
  /// Another userbench that was measuring during the timed steps.
  std::optional<int> rival_pid;
  /// The index of this process among those that ran side by side.
  int instance = 0;
  /// In a microbenchmark, each step is the mean of a block of this many runs.
  std::optional<std::int64_t> runs_per_step;
  /// The work of one run of a microbenchmark.
  std::optional<double> flops;
  std::optional<double> bytes;
  std::optional<InstructionCounts> instructions;
  std::optional<Compilation> compilation;
  /// This is set if the peak of memory kept rising through the timed steps.
  std::optional<double> growth_bytes_per_step;
  /// Why this repeat failed. The case's figures then come from the others.
  std::string error;

  void json_members(auto& member) {
    JSON_EACH(member, pid, load_ms, first_step_ms, peak_rss_bytes);
    JSON_EACH(member.or_null, warmup_stop_reason, stop_reason);
    member("usage", usage);
    JSON_EACH(member.if_set, instance, redone_steps, rival_pid, runs_per_step, flops, bytes,
              instructions, compilation, growth_bytes_per_step, children_peak_bytes, library_bytes,
              error);
    JSON_EACH(member, warmup_ms, steps_ms);
    JSON_EACH(member.if_set, batch_sizes, series, loads);
  }
};

/// How far a case's outputs are from a reference's, in the tensor that is relatively furthest.
struct Accuracy {
  std::string reference;
  double max_abs_error = 0;
  /// That error as a share of the tensor's largest magnitude.
  double relative_error = 0;
  /// How many values were compared, over all tensors.
  std::int64_t values = 0;

  JSON_MEMBERS(reference, max_abs_error, relative_error, values)
};

/// What a metric measures. The last three members are those of its Series.
struct MetricInfo {
  std::string case_id;
  std::string unit;
  Better better = Better::kLower;
  std::string quantity;

  void json_members(auto& member) {
    member("case", case_id);
    JSON_EACH(member, quantity, unit, better);
  }
};

/// One figure of a case, which a summary lists under `metrics`.
struct Metric {
  std::string key;
  /// A number, unless another tool wrote a word or null in its place.
  Scalar value;
  /// Every sample, for a key that lists them in place of a value, or for a value made from them.
  std::optional<std::vector<double>> samples;
  MetricInfo info;
  /// Schema version 2 redefined throughput and peak memory. A value from before that is former, and
  /// a later one also has what the former definition gives, so that the two can be compared.
  bool is_former = false;
  std::optional<double> former_value;
  /// The part of a peak of memory that is shared libraries.
  std::optional<double> libraries;
};

struct CaseResult {
  std::string id;
  Status status = Status::kPending;
  std::string error;
  std::vector<std::string> warnings;
  /// What the engine did to run the model that the user may not expect.
  std::vector<std::string> notes;
  std::optional<std::int64_t> parameters;
  std::string command;
  std::string workload;
  /// The files that loading read beside those that the command names. They count in `workload`.
  std::vector<std::string> sources;
  /// Before schema version 2, only imported files were among them.
  bool lists_only_imports = false;
  Settings settings;
  /// The keys of the settings that were not planned, and that the worker added as it loaded.
  std::set<std::string> found_at_load;
  /// Where each process of a launch was pinned. It is empty for one process that was not.
  std::vector<Placement> instances;
  std::vector<ProcessSamples> processes;
  std::vector<Metric> metrics;
  std::optional<Profile> profile;
  std::optional<Accuracy> accuracy;
  /// Where steps can vary, work that recurs after more steps than this may have been missed.
  std::optional<std::int64_t> longest_period;
  /// The steps in one pass over the model's data, if that is known.
  std::optional<std::int64_t> epoch_steps;
  /// This is set only where it differs from the run's, as in a case that was merged or resumed.
  Fields environment;

  /// Returns the processes whose figures count, which are those that did not fail.
  [[nodiscard]] auto good_processes() const {
    return processes |
           std::views::filter([](const ProcessSamples& process) { return process.error.empty(); });
  }
  /// Returns the timed steps of all those.
  [[nodiscard]] std::vector<double> steps_ms() const;
  [[nodiscard]] std::size_t instance_count() const {
    return std::max<std::size_t>(1, instances.size());
  }
  /// Whether there are good processes and all finished measuring, even if something failed
  /// afterwards.
  [[nodiscard]] bool was_timed() const;
  /// Whether a difference between the two workloads would show another model, and not merely that
  /// one of them covers more files.
  [[nodiscard]] bool has_workload_like(const CaseResult& other) const {
    return !workload.empty() && !other.workload.empty() &&
           (lists_only_imports == other.lists_only_imports || sources == other.sources);
  }
  /// Returns what its first counted process counted, or null.
  [[nodiscard]] const InstructionCounts* counts() const;

  void json_members(auto& member) {
    JSON_EACH(member.required, id, status);
    member.or_null("error", error);
    JSON_EACH(member, warnings, parameters, command, workload, settings, processes);
    member.if_set("instances", instances);
    member.if_set("environ", environment);
    JSON_EACH(member.if_set, notes, sources, found_at_load, longest_period, epoch_steps, accuracy,
              profile);
  }
};

enum class Producer : std::uint8_t {
  kUserbench,
  kTorchBench,
  kGoogleBenchmark,
  kPytestBenchmark,
  kHyperfine
};

constexpr EnumNames<Producer, 5> names_of(Producer) {
  return {{"userbench", "torchbench", "google-benchmark", "pytest-benchmark", "hyperfine"},
          Producer::kUserbench};
}

/// One part of a plan that was split.
struct Shard {
  /// Shards count from 1.
  int index = 1;
  int count = 1;
  /// The ids of the cases of all the parts.
  std::vector<std::string> plan;

  void json_members(auto& member) { JSON_EACH(member.required, index, count, plan); }
};

/// One run of one suite.
struct Result {
  std::string name;
  std::string run_id;
  /// The run's folder, relative to the summary.
  std::string folder;
  Fields environment;
  Fields tags;
  std::vector<CaseResult> cases;
  /// How profiles were printed.
  TableView view;
  Producer producer = Producer::kUserbench;
  /// The flags that planned the run, so that it can be resumed.
  std::optional<std::vector<std::string>> flags;
  std::optional<Shard> shard;
  /// The ids of the runs that this one stands in for.
  std::vector<std::string> merged_from;
  /// A race's summary also ranks its cases.
  std::optional<Race> race;
  /// It was read from a file of schema version 1, or from another tool's.
  bool predates_sustained = false;

  [[nodiscard]] const Fields& environment_of(const CaseResult& entry) const {
    return entry.environment.empty() ? environment : entry.environment;
  }
  /// Whether some case ran and none failed or was left out. A shard may have none to run.
  [[nodiscard]] bool succeeded() const;
};

/// Finds a result's cases by id in constant time. Cases must be added only through it.
class CaseIndex {
 public:
  explicit CaseIndex(Result& result);

  /// Returns null if there is no such case.
  [[nodiscard]] CaseResult* find(const std::string& id) const;
  CaseResult& find_or_add(const std::string& id, Status status = Status::kPending);

 private:
  std::vector<CaseResult>* cases_;
  std::unordered_map<std::string, std::size_t> positions_;
};

}  // namespace userbench
