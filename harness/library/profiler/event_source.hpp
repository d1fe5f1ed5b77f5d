#pragma once

#include <ATen/core/TensorBody.h>

#include <cstdint>
#include <vector>

#include "base/non_copyable.hpp"
#include "trace/events/timeline.hpp"

namespace userbench {

/// Records LibTorch's operators and labels between start() and stop(), any number of times.
/// Otherwise nothing of it is installed, so it costs nothing.
class EventSource : public Interface {
 public:
  /// What the source has seen of the model, and what that cost.
  struct Findings {
    bool has_module_scopes = false;
    bool has_guessed_modules = false;
    /// The time spent on finding modules and stacks.
    std::int64_t locating_ns = 0;
  };

  /// `resident` goes to the AllocationWatch. Throws if another source is recording.
  virtual void start(const std::vector<at::Tensor>& resident) = 0;
  virtual void stop() = 0;

  /// Moves the held events to `timeline`. They still count against `max_events`.
  virtual void drain(Timeline& timeline) = 0;
  /// Tells the source that the drained events were freed, so it may record `max_events` again.
  virtual void renew_cap() = 0;

  [[nodiscard]] virtual std::int64_t held_events() const = 0;
  [[nodiscard]] virtual std::int64_t held_bytes() const = 0;
  [[nodiscard]] virtual Findings findings() const = 0;
};

}  // namespace userbench
