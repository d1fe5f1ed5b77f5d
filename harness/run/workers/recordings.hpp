#pragma once

#include "os/process/secrets.hpp"
#include "protocol/worker.hpp"
#include "trace/events/timeline.hpp"
#include "trace/onnx/onnx_recording.hpp"

namespace userbench {

/// One step as an engine's own profiler recorded it.
struct Recording {
  /// A Chrome trace. A label "userbench.module#N" spans a call of modules[N], and the operators
  /// after a label "userbench.stack#N" were called from stacks[N].
  std::string file;
  /// When the step began, by CLOCK_MONOTONIC.
  std::int64_t start_ns = 0;
  /// The size of the tensors that were alive then.
  std::int64_t resident_bytes = 0;
  /// The path and class of each module, with parents first.
  std::vector<std::pair<std::string, std::string>> modules;
  std::vector<std::vector<std::string>> stacks;
  /// Times by the same clock, each with the innermost frame that the user's own code was in then.
  std::vector<std::pair<std::int64_t, std::string>> samples;

  void json_members(auto& member) {
    member.required("file", file);
    JSON_EACH(member, start_ns, resident_bytes, modules, stacks, samples);
  }
};

/// Makes the tables and the trace of an engine's recordings, as for those of our own profiler.
class Recordings {
 public:
  Recordings(const RecordOptions& options, Secrets secrets)
      : options_(options), secrets_(std::move(secrets)) {}

  void add(const Recording& recording);
  void add(OnnxRecording recording);
  /// Gives `profile`, which has only what the engine said of it, its rows. It also writes the
  /// trace, unless `trace` is empty.
  void complete(Profile& profile, const std::string& trace);

 private:
  void sum_and_keep(Timeline timeline);

  RecordOptions options_;
  Secrets secrets_;
  Profile summed_;
  std::string module_note_;
  /// The events that are kept for the trace.
  Timeline kept_;
};

}  // namespace userbench
