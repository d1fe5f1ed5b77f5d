#pragma once

#include "analysis/findings/observation.hpp"

namespace userbench {

/// How a GPU spends a usual step, as far as can be told of one without the profiler.
struct DeviceTime {
  /// The profile must have a device.
  explicit DeviceTime(const Observation& seen);

  DeviceStep step;
  /// The share of a step in which the GPU works. Without timed steps, it is that of the profiled
  /// ones, and so a lower bound.
  double busy = 0;

  [[nodiscard]] bool is_limit() const { return share(step.busy_us) >= 0.7; }
  /// Whether the step is a CPU's work, which only touches the GPU.
  [[nodiscard]] bool is_incidental() const { return step.launches < 8 && busy < 0.05; }
  [[nodiscard]] double share(double us) const { return step.span_us > 0 ? us / step.span_us : 0; }
  /// Returns the share of a step that is saved by taking this time off its kernels. That is none if
  /// the GPU would only wait longer for the next launch.
  [[nodiscard]] double share_of_kernels(double us) const;

 private:
  double kernels_us_ = 0;
};

/// Returns a profile whose rows are what the step costs: the GPU's if that is the limit.
Profile step_costs(const Observation& seen);

}  // namespace userbench
