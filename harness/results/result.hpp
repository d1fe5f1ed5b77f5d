#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/fields.hpp"
#include "os/machine/topology.hpp"
#include "os/process/usage.hpp"
#include "trace/profile/profile.hpp"
#include "trace/profile/table.hpp"

namespace userbench {

enum class Status : std::uint8_t { kPending, kOk, kFailed, kTimeout, kUnsupported, kInterrupted };

std::string_view to_string(Status status);
std::optional<Status> parse_status(std::string_view text);

/// What Callgrind counted in a loop, for all its runs together.
struct InstructionCounts {
  std::int64_t runs = 1;
  /// That of the kernels which ran, such as "AVX2".
  std::string isa;
  std::int64_t total = 0;
  /// Without the loader's and the allocator's.
  std::int64_t denoised = 0;
  /// Each one's own; overloads and instances of a template are summed.
  std::map<std::string, std::int64_t> functions;
  /// The dispatcher's entry to each operator, with all that it calls.
  std::map<std::string, std::int64_t> operators;

  [[nodiscard]] double per_run(std::int64_t count) const {
    return static_cast<double>(count) / static_cast<double>(std::max<std::int64_t>(runs, 1));
  }
};

/// What one worker process measured. Profiled steps are in neither list.
struct ProcessSamples {
  int pid = 0;
  std::optional<double> load_ms;
  /// Unknown when the first step was profiled.
  std::optional<double> first_step_ms;
  std::vector<double> warmup_ms;
  std::vector<double> steps_ms;
  std::optional<std::int64_t> peak_rss_bytes;
  /// Why each phase ended; empty if it was cut short.
  std::string warmup_stop_reason;
  std::string stop_reason;
  /// During the timed steps.
  Usage usage;
  /// Steps that spanned a pause, and count as nothing.
  int redone_steps = 0;
  /// Another userbench that was measuring during the timed steps.
  std::optional<int> rival_pid;
  /// Its index among the case's instances.
  int instance = 0;

  // The rest is for microbenchmarks.

  /// Each step is the mean of a block of this many runs.
  std::optional<std::int64_t> runs_per_step;
  /// The work of one run.
  std::optional<double> flops;
  std::optional<double> bytes;
  std::optional<InstructionCounts> instructions;
};

/// How far a case's outputs are from a reference's, in the tensor that is relatively furthest.
struct Accuracy {
  std::string reference;
  double max_abs_error = 0;
  /// As a share of that tensor's largest magnitude.
  double relative_error = 0;
  /// Compared, over all tensors.
  std::int64_t values = 0;
};

struct CaseResult {
  std::string id;
  Status status = Status::kPending;
  std::string error;
  std::vector<std::string> warnings;
  std::optional<std::int64_t> parameters;
  std::string command;
  std::string workload;
  Fields settings;
  /// Processes that ran side by side; empty for one that was not pinned.
  std::vector<Placement> instances;
  std::vector<ProcessSamples> processes;
  std::optional<Profile> profile;
  std::optional<Accuracy> accuracy;
  /// Its own, if it was merged or resumed into a run that began elsewhere, or had another worker
  /// environment than the run's first case.
  Fields environment;

  /// The timed steps of all its processes.
  [[nodiscard]] std::vector<double> steps_ms() const;
  [[nodiscard]] std::size_t instance_count() const {
    return std::max<std::size_t>(1, instances.size());
  }
  /// Whether each of them finished its timed steps, even if something failed afterwards.
  [[nodiscard]] bool was_timed() const;
};

enum class Better : std::uint8_t { kLower, kHigher };

std::string_view to_string(Better better);
Better parse_better(std::string_view text);

struct MetricInfo {
  std::string case_id;
  std::string unit;
  Better better = Better::kLower;
  /// What it measures, such as "latency", in the same word whichever tool wrote it.
  std::string quantity;
};

/// One entry of a summary's flat `metrics`.
struct Metric {
  std::string key;
  /// A number, unless another tool wrote a word or null in its place.
  Scalar value;
  /// Every step: in place of `value` for a key that lists them, or those that `value` came from.
  std::optional<std::vector<double>> series;
  std::optional<MetricInfo> info;
};

enum class Producer : std::uint8_t { kUserbench, kTorchBench, kGoogleBenchmark };

std::string_view to_string(Producer producer);

/// One part of a plan that was split.
struct Shard {
  /// Counts from 1.
  int index = 1;
  int count = 1;
  /// The ids of the cases of all the parts.
  std::vector<std::string> plan;
};

/// One run of one suite.
struct Result {
  std::string name;
  std::string run_id;
  /// The run's folder, relative to the summary.
  std::string folder;
  Fields environment;
  Fields tags;
  std::vector<Metric> metrics;
  std::vector<CaseResult> cases;
  /// How profiles were printed.
  TableView view;
  Producer producer = Producer::kUserbench;
  /// Those that planned it, so that it can be resumed.
  std::optional<std::vector<std::string>> flags;
  std::optional<Shard> shard;
  /// The ids of the runs that it stands in for.
  std::vector<std::string> merged_from;

  /// Null if it has no such case.
  [[nodiscard]] const CaseResult* find_case(std::string_view id) const;
  [[nodiscard]] const Fields& environment_of(const CaseResult& entry) const {
    return entry.environment.empty() ? environment : entry.environment;
  }
  /// Whether some case ran and none failed or was left out. A shard may have none to run.
  [[nodiscard]] bool succeeded() const;
};

}  // namespace userbench
