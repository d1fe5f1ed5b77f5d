#include "analysis/findings/device_time.hpp"

#include <array>

#include "trace/profile/costs.hpp"

namespace userbench {
namespace {

/// Recording makes each launch about this many times as slow.
constexpr double kProfiledLaunchCost = 1.5;
constexpr std::array kWaitsForOperators{&DeviceStep::optimizer_us, &DeviceStep::after_syncs_us,
                                        &DeviceStep::launching_us};
constexpr std::array kOtherTimes{&DeviceStep::span_us, &DeviceStep::busy_us, &DeviceStep::data_us,
                                 &DeviceStep::host_work_us};

/// A few steps cannot tell a stall from work that recurs, so of those this takes the middle one.
DeviceStep usual_step(std::vector<DeviceStep> steps) {
  constexpr std::size_t kFewestForMean = 8;
  // A trace may end with the stub of one more step.
  if (steps.size() > 1 && steps.back().launches == 0) steps.pop_back();
  if (steps.size() < kFewestForMean) {
    std::ranges::sort(steps, {}, &DeviceStep::span_us);
    return steps[(steps.size() - 1) / 2];
  }
  DeviceStep mean;
  for (const DeviceStep& step : steps) {
    for (const auto member : kWaitsForOperators)
      mean.*member += step.*member / static_cast<double>(steps.size());
    for (const auto member : kOtherTimes)
      mean.*member += step.*member / static_cast<double>(steps.size());
    mean.launches += step.launches;
    mean.syncs += step.syncs;
  }
  mean.launches /= std::ssize(steps);
  mean.syncs /= std::ssize(steps);
  return mean;
}

}  // namespace

DeviceTime::DeviceTime(const Observation& seen)
    : step(usual_step(seen.profile.device_steps)), busy(share(step.busy_us)) {
  for (const ProfileRow& row : seen.profile.device_rows)
    kernels_us_ += row.self_us / seen.profile.step_count();
  for (const auto member : kWaitsForOperators) {
    step.span_us -= step.*member * (1 - (1 / kProfiledLaunchCost));
    step.*member /= kProfiledLaunchCost;
  }
  if (seen.is_trace || seen.steps == 0) return;
  // Timed steps overlap as the user's do, so the GPU may wait for less than a profiled one shows.
  const double timed_us = std::max(step.busy_us, seen.timed_ms * 1e3 / seen.steps);
  const double idle_us = step.span_us - step.busy_us;
  // Timed steps may also have rare work that no profiled one had, which stays unexplained.
  const double scale =
      idle_us > 0 ? std::min(kProfiledLaunchCost, (timed_us - step.busy_us) / idle_us) : 0;
  for (const auto member : kWaitsForOperators) step.*member *= scale;
  step.data_us *= scale;
  step.host_work_us *= scale;
  step.span_us = timed_us;
  busy = share(step.busy_us);
}

double DeviceTime::share_of_kernels(double us) const {
  if (step.busy_us <= 0 || kernels_us_ <= 0) return 0;
  const double hidden = std::min(1.0, (step.launching_us + step.optimizer_us) / step.busy_us);
  // Streams may overlap, and then their kernels add up to more than the GPU is busy.
  return share(us * step.busy_us / kernels_us_) * (1 - hidden);
}

Profile step_costs(const Observation& seen) {
  const Profile& profile = seen.profile;
  return profile.has_device() && DeviceTime(seen).is_limit() ? device_costs(profile)
                                                             : host_costs(profile);
}

}  // namespace userbench
