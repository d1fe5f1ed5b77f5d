#pragma once

#include <cstdint>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

#include "base/fields.hpp"
#include "os/process/usage.hpp"
#include "protocol/microbenchmark.hpp"
#include "trace/profile/profile.hpp"
#include "trace/profile/record_options.hpp"

namespace userbench {

/// The file name of our own worker.
inline constexpr const char* kWorkerName = "userbench-worker";

struct Description {
  int pid = 0;
  /// The worker's part of a result's `environ`.
  Fields environment;
};

struct LoadRequest {
  std::string suite;
  Fields settings;
  /// What to load, as JSON text that only the suite's two halves understand.
  std::string definition;
};

struct Loaded {
  double load_ms = 0;
  std::optional<std::int64_t> parameters;
};

struct StepRequest {
  int count = 1;
  /// Record these steps' events for profile().
  bool record = false;
  /// The same for all the steps of one profile.
  RecordOptions options;
};

struct Stepped {
  std::vector<double> steps_ms;
  /// So far, without what the recorder holds.
  std::optional<std::int64_t> peak_rss_bytes;
  /// The process's, during these steps.
  Usage usage;
};

struct ProfileRequest {
  /// Where to write the trace; empty for none.
  std::string trace;
};

struct OutputsRequest {
  /// Of each tensor's values.
  std::int64_t most = 4096;
};

/// Enough of an output tensor to tell whether two workers compute the same.
struct OutputSample {
  std::vector<std::int64_t> shape;
  /// Every k-th element, with the smallest k that gives no more than were asked for.
  std::vector<double> values;
};

struct Outputs {
  std::vector<OutputSample> tensors;
};

/// How a message about a case that ran out of memory ends.
inline std::string memory_advice(const Fields& settings) {
  const std::optional<std::int64_t> size = field<std::int64_t>(settings, "batch_size");
  if (size.value_or(1) == 1) return "use smaller inputs or a smaller model";
  return "lower the batch size from " + std::to_string(*size) + " with -b";
}

/// The case asks for something that this worker cannot do, which is not a failure.
class Unsupported : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// Runs one case's steps and decides nothing. Any exception ends the case.
class Worker {
 public:
  Worker() = default;
  Worker(const Worker&) = delete;
  Worker& operator=(const Worker&) = delete;
  virtual ~Worker() = default;

  virtual Description describe() = 0;
  virtual Loaded load(const LoadRequest& request) = 0;
  virtual Stepped step(const StepRequest& request) = 0;
  /// Aggregates the steps recorded since the last call.
  virtual Profile profile(const ProfileRequest& request) = 0;
  /// Those of the last step.
  virtual Outputs outputs(const OutputsRequest& request) = 0;
  /// Sets up a microbenchmark and times it, in place of load() and step().
  virtual Measured measure(const LoadRequest& /*request*/, const Method& /*method*/) {
    throw Unsupported("this worker runs no microbenchmarks");
  }
  virtual void quit() = 0;
};

}  // namespace userbench
