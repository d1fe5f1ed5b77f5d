#pragma once

#include <vector>

#include "trace/events/timeline.hpp"

// The host only queues work on a GPU, which does it later. These tell what queued each piece.
namespace userbench {

struct DeviceLaunch {
  const Event* call = nullptr;
  /// The innermost operator around the call, if there is one.
  const Event* launcher = nullptr;
};

/// It points into a timeline that is sorted by nesting, and whose events must stay in place.
class Launches {
 public:
  explicit Launches(const Timeline& timeline);

  /// Returns null unless the event is work on a GPU, and its launch is in the trace.
  [[nodiscard]] const DeviceLaunch* of(const Event& work) const;

 private:
  /// These are sorted by their correlation, and then by time.
  std::vector<DeviceLaunch> launches_;
};

bool has_device_work(const Timeline& timeline);

/// Gives each piece of work the phase, module and stack of its launch, and the inputs of the
/// operator around that. The host's events must have theirs.
void attribute_device_work(Timeline& timeline);

/// Removes the work that was launched before the trace began, which belongs to none of its steps.
void leave_out_earlier_work(Timeline& timeline);

/// Whether a call of this name holds the host until a GPU has caught up.
bool waits_for_device(std::string_view name);

}  // namespace userbench
