#pragma once

#include <ATen/record_function.h>

#include <memory>
#include <optional>
#include <vector>

#include "base/non_copyable.hpp"
#include "library/profiler/event_source.hpp"
#include "library/profiler/model_map.hpp"
#include "os/files/files.hpp"
#include "trace/profile/profile.hpp"
#include "trace/profile/record_options.hpp"

namespace userbench {

/// Records events and makes a profile and a trace of them, for the worker and for Profiler.
class ProfileSession : NonCopyable {
 public:
  ProfileSession(const RecordOptions& options, ModelMap model);
  ~ProfileSession();

  /// The model's weights and `also_resident` count as live memory.
  void start(std::vector<at::Tensor> also_resident = {});
  void stop();
  [[nodiscard]] bool is_recording() const { return is_recording_; }

  /// Call begin_step() and end_step() only while the session is recording.
  void begin_step(int index);
  /// If no trace is wanted, this sums the events and frees them.
  void end_step();

  // Call the functions below only while the session is stopped.

  /// Drops the empty step that a loop begins when its last action is to call step().
  void forget_idle_last_step();
  [[nodiscard]] bool has_steps() const { return !steps_.empty(); }

  /// Returns the profile, with its rows kept apart by every detail that was recorded.
  Profile profile();
  void write_trace(const fs::path& file);

  /// The memory that the events hold.
  [[nodiscard]] std::int64_t bytes() const { return source_->held_bytes(); }

 private:
  void collect();
  Profile summarize();

  RecordOptions options_;
  ModelMap model_;
  std::unique_ptr<EventSource> source_;
  bool is_recording_ = false;
  std::optional<at::RecordFunction> step_;
  std::vector<int> steps_;
  Timeline timeline_;
  /// The sums of the events that have already been freed.
  Profile earlier_;
  std::optional<double> event_cost_ns_;
};

}  // namespace userbench
