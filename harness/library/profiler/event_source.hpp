#pragma once

#include <ATen/core/TensorBody.h>

#include <cstdint>
#include <vector>

#include "trace/events/timeline.hpp"

namespace userbench {

/// Records LibTorch's operators and labels between start() and stop(), any number of times.
/// Otherwise nothing of it is installed, so it costs nothing.
class EventSource {
 public:
  /// What it has seen of the model, and what that cost.
  struct Findings {
    bool has_module_scopes = false;
    bool has_guessed_modules = false;
    /// Spent on finding modules and stacks.
    std::int64_t locating_ns = 0;
  };

  EventSource() = default;
  EventSource(const EventSource&) = delete;
  EventSource& operator=(const EventSource&) = delete;
  virtual ~EventSource() = default;

  /// `resident` are as for an AllocationWatch. Throws if another source is recording.
  virtual void start(const std::vector<at::Tensor>& resident) = 0;
  virtual void stop() = 0;

  /// Moves what it holds to `timeline`. Those events still count against the cap.
  virtual void drain(Timeline& timeline) = 0;
  /// Tells it that the drained events have been let go.
  virtual void renew_cap() = 0;

  [[nodiscard]] virtual std::int64_t held_events() const = 0;
  [[nodiscard]] virtual std::int64_t held_bytes() const = 0;
  [[nodiscard]] virtual Findings findings() const = 0;
};

}  // namespace userbench
