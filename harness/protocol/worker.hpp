#pragma once

#include <cstdint>
#include <numeric>
#include <optional>
#include <span>
#include <stdexcept>
#include <string>
#include <vector>

#include "base/fields.hpp"
#include "base/json_fwd.hpp"
#include "base/non_copyable.hpp"
#include "os/files/content_hash.hpp"
#include "os/process/usage.hpp"
#include "protocol/abilities.hpp"
#include "protocol/microbenchmark.hpp"
#include "protocol/traffic.hpp"
#include "results/result.hpp"
#include "results/series.hpp"
#include "results/settings.hpp"
#include "trace/profile/profile.hpp"
#include "trace/profile/record_options.hpp"

namespace userbench {

/// The file name of our own worker.
inline constexpr const char* kWorkerName = "userbench-worker";

inline constexpr int kProtocolVersion = 1;

struct Description {
  int protocol = kProtocolVersion;
  int pid = 0;
  /// The worker's part of a result's `environ`.
  Fields environment;
  /// Workers from before engines could describe themselves leave this out.
  std::optional<Abilities> abilities;

  void json_members(auto& member) {
    JSON_EACH(member.required, protocol, pid);
    member("environ", environment);
    member.if_set("abilities", abilities);
  }
};

struct LoadRequest {
  std::string suite;
  Settings settings;
  /// What to load, as JSON text that only the suite's two halves understand.
  std::string definition;
  /// Code that is compiled for this case must name its kernels to a profiler, which slows it.
  bool instrumented = false;
  /// No step of it will be timed, so others may use the machine while it loads.
  bool is_untimed = false;

  void json_members(auto& member) {
    JSON_EACH(member.required, suite, settings);
    JSON_EACH(member.if_set, instrumented, is_untimed);
    member.embedded("definition", definition);
  }
};

/// The user's files that a worker has read, beside those that its definition names. The worker
/// lists them, and the supervisor adds the hashes that they have in the worker's view.
struct Sources {
  std::vector<std::string> files;
  FileHashes hashes;
};

struct Loaded {
  double load_ms = 0;
  std::optional<std::int64_t> parameters;
  /// The settings that only loading can tell. They complete those that were planned.
  Fields settings;
  Sources sources;
  /// The installed packages that it has imported, each as its folder or its one file.
  std::vector<std::string> packages;
  /// What the user should know of how the model is run, a sentence each.
  std::vector<std::string> notes;
  /// The user's own data or code decides what a step does, so one may do more than another.
  bool steps_vary = false;
  /// The steps in one pass over its data.
  std::optional<std::int64_t> epoch_steps;
  /// It trains, and answers `weights`.
  bool shows_weights = false;
  /// The changes to the user's own code that do what the worker has done from outside.
  std::string edit;

  void json_members(auto& member) {
    member.required("load_ms", load_ms);
    member("parameters", parameters);
    member.if_set("sources", sources.files);
    JSON_EACH(member.if_set, settings, packages, notes, steps_vary, epoch_steps, shows_weights,
              edit);
  }
};

struct StepRequest {
  int count = 1;
  /// Record these steps' events for profile().
  bool record = false;
  /// These must be the same for all the steps of one profile.
  RecordOptions options;
  /// The worker may first run a step that nothing counts, to warm what its profiler let go cold.
  bool lead_in = false;
  /// The step's output is wanted and not its time, so it runs once even if it has to be compiled.
  bool once = false;

  void json_members(auto& member) {
    member.required("count", count);
    member("record", record);
    JSON_EACH(member.if_set, lead_in, once);
    if (record) options.json_members(member);
  }
};

struct Stepped {
  std::vector<double> steps_ms;
  /// What the suite measured in these steps besides their time.
  std::vector<Series> series;
  /// The peak so far, without what the recorder holds.
  std::optional<std::int64_t> peak_rss_bytes;
  /// What the kernel counted for the process during these steps.
  Usage usage;
  /// This covers all the process's steps so far.
  std::optional<Compilation> compilation;
  std::vector<std::string> notes;
  /// If they have changed since the last reply, these are all of them.
  Sources sources;
  /// The samples in each step, where batches can differ.
  std::vector<double> batch_sizes;
  /// How many batches other processes or threads may prepare before a step asks for them.
  int batches_ahead = 0;
  /// A step of training that ran `once` may tell its loss if that is finite, and a checksum of each
  /// generator of random numbers.
  std::optional<double> loss;
  std::vector<std::int64_t> random_states;
  /// The supervisor adds this: the most that the worker's child processes have held so far.
  std::int64_t children_peak_bytes = 0;
  /// It adds this too: the resident part of the worker's libraries after its first step.
  std::optional<std::int64_t> library_bytes;

  void json_members(auto& member) {
    member.required("steps_ms", steps_ms);
    member.if_set("sources", sources.files);
    JSON_EACH(member.if_set, series, compilation, notes, batch_sizes, batches_ahead, loss,
              random_states);
    JSON_EACH(member, peak_rss_bytes, usage);
  }
};

struct ProfileRequest {
  /// Where to write the trace; empty for none.
  std::string trace;

  JSON_MEMBERS(trace)
};

struct OutputsRequest {
  /// About how many values to return from a large tensor.
  std::int64_t most = 4096;

  /// Returns the distance between the values to return from a tensor of that shape. It has no
  /// factor in common with any size, and gives a row's worth of values, so no column is passed
  /// over.
  [[nodiscard]] std::int64_t stride_for(std::span<const std::int64_t> shape) const {
    const std::int64_t count =
        std::reduce(shape.begin(), shape.end(), std::int64_t{1}, std::multiplies{});
    const std::int64_t columns = shape.size() > 1 ? shape.back() : 1;
    std::int64_t stride =
        std::max<std::int64_t>(1, count / std::max({most, columns, std::int64_t{1}}));
    while (std::gcd(stride, count) > 1) --stride;
    return stride;
  }

  JSON_MEMBERS(most)
};

/// Enough of a tensor to tell whether two workers compute the same.
struct OutputSample {
  std::vector<std::int64_t> shape;
  /// Every `stride`-th element, in row-major order.
  std::vector<double> values;
  /// Without it, the stride is the smallest that gives no more values than were asked for.
  std::optional<std::int64_t> stride;
  /// Only a weight has a name.
  std::string name;

  void json_members(auto& member) {
    member.required("shape", shape);
    member.with_nans("values", values);
    JSON_EACH(member.if_set, stride, name);
  }
};

struct Outputs {
  std::vector<OutputSample> tensors;

  void json_members(auto& member) { member.required("outputs", tensors); }
};

struct ExportRequest {
  LoadRequest load;
  /// An empty folder for the files.
  std::string folder;

  void json_members(auto& member) {
    load.json_members(member);
    member.required("folder", folder);
  }
};

/// The files with which another engine runs a case. Their names are relative to the folder.
struct Export {
  /// The model, or its weights. It is empty if only inputs were written.
  std::string file;
  /// If there are any, these files take the place of the model's inputs.
  std::vector<std::string> inputs;
  /// What loading told of the model before it became a file.
  Loaded loaded;
  /// A draft has this hash of all that decides the finished files.
  std::string fingerprint;

  JSON_MEMBERS(file, inputs, loaded, fingerprint)
};

/// How a message about a case that ran out of memory ends.
inline std::string memory_advice(const Settings& settings) {
  if (settings.batch_size.value_or(1) == 1) return "use smaller inputs or a smaller model";
  return "lower the batch size from " + std::to_string(*settings.batch_size) + " with -b";
}

/// The case asks for something that this worker cannot do, which is not a failure.
class Unsupported : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// Runs one case's steps and decides nothing. Any exception ends the case.
class Worker : public Interface {
 public:
  virtual Description describe() = 0;
  virtual Loaded load(const LoadRequest& request) = 0;
  virtual Stepped step(const StepRequest& request) = 0;
  /// Aggregates the steps recorded since the last call.
  virtual Profile profile(const ProfileRequest& request) = 0;
  /// Samples the outputs of the last step.
  virtual Outputs outputs(const OutputsRequest& request) = 0;
  /// Samples the weights that training changes, as they are now.
  virtual Outputs weights(const OutputsRequest& /*request*/) {
    throw Unsupported("this worker does not show its weights");
  }
  /// Sets up a microbenchmark and times it, in place of load() and step().
  virtual Measured measure(const LoadRequest& /*request*/, const Method& /*method*/) {
    throw Unsupported("this worker runs no microbenchmarks");
  }
  virtual Traffic answer(const TrafficRequest& /*request*/) {
    throw Unsupported("this worker answers no stream of requests");
  }
  virtual Export export_files(const ExportRequest& /*request*/) {
    throw Unsupported("this worker exports nothing");
  }
  virtual void quit() = 0;
};

}  // namespace userbench
