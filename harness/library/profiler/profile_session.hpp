#pragma once

#include <ATen/record_function.h>

#include <memory>
#include <optional>
#include <vector>

#include "library/profiler/event_source.hpp"
#include "library/profiler/model_map.hpp"
#include "os/files/files.hpp"
#include "trace/profile/profile.hpp"
#include "trace/profile/record_options.hpp"

namespace userbench {

/// From recording to a profile and a trace, for the worker and for the library's Profiler.
class ProfileSession {
 public:
  ProfileSession(const RecordOptions& options, ModelMap model);
  ProfileSession(const ProfileSession&) = delete;
  ProfileSession& operator=(const ProfileSession&) = delete;
  ~ProfileSession();

  /// The model's weights and `also_resident` count as live memory.
  void start(std::vector<at::Tensor> also_resident = {});
  void stop();
  [[nodiscard]] bool is_recording() const { return is_recording_; }

  /// While it is recording.
  void begin_step(int index);
  /// Without a trace, this is where events are summed up and let go.
  void end_step();

  // While it is stopped.

  /// A loop that calls step() last thing begins one more than it runs.
  void forget_idle_last_step();
  [[nodiscard]] bool has_steps() const { return !steps_.empty(); }

  /// With everything that was recorded kept apart.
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
  /// Of the events that have been let go.
  Profile earlier_;
  std::optional<double> event_cost_ns_;
};

}  // namespace userbench
