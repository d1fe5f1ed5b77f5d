#include "trace/events/launches.hpp"

#include "base/sequences.hpp"
#include "trace/events/nesting.hpp"

namespace userbench {
namespace {

std::uint32_t correlation_of(const DeviceLaunch& launch) { return launch.call->correlation; }

}  // namespace

Launches::Launches(const Timeline& timeline) {
  if (!has_device_work(timeline)) return;
  std::vector<const Event*> operators;
  for (const Event& event : timeline.events) {
    while (!operators.empty() && !contains(*operators.back(), event)) operators.pop_back();
    if (event.category == Category::kOperator) operators.push_back(&event);
    if (event.category == Category::kDeviceCall && event.correlation != 0)
      launches_.push_back({&event, operators.empty() ? nullptr : operators.back()});
  }
  const auto key = [](const DeviceLaunch& launch) {
    return std::pair(launch.call->correlation, launch.call->start_ns);
  };
  if (!std::ranges::is_sorted(launches_, {}, key)) std::ranges::sort(launches_, {}, key);
}

const DeviceLaunch* Launches::of(const Event& work) const {
  if (work.category != Category::kDeviceWork) return nullptr;
  const auto same = std::ranges::equal_range(launches_, work.correlation, {}, correlation_of);
  // Each process of a merged trace counts for itself, so the last launch in time is the likeliest.
  const DeviceLaunch* found = nullptr;
  for (const DeviceLaunch& launch : same)
    if (found == nullptr || launch.call->start_ns <= work.start_ns) found = &launch;
  return found;
}

bool has_device_work(const Timeline& timeline) {
  return has_item(timeline.threads, true, &Thread::is_device) &&
         has_item(timeline.events, Category::kDeviceWork, &Event::category);
}

void attribute_device_work(Timeline& timeline) {
  if (!has_device_work(timeline)) return;
  const Launches launches(timeline);
  for (Event& work : timeline.events) {
    const DeviceLaunch* launch = launches.of(work);
    if (launch == nullptr) continue;
    const Event& call = *launch->call;
    std::tie(work.phase, work.module, work.stack) = std::tie(call.phase, call.module, call.stack);
    if (launch->launcher != nullptr) work.inputs = launch->launcher->inputs;
  }
}

void leave_out_earlier_work(Timeline& timeline) {
  std::uint32_t first = 0;
  for (const Event& call : timeline.events) {
    if (call.category == Category::kDeviceCall && call.correlation != 0)
      first = first == 0 ? call.correlation : std::min(first, call.correlation);
  }
  const auto is_earlier = [&](const Event& work) {
    return work.category == Category::kDeviceWork && work.correlation != 0 &&
           work.correlation < first;
  };
  timeline.earlier_launches +=
      static_cast<std::int64_t>(std::erase_if(timeline.events, is_earlier));
}

bool waits_for_device(std::string_view name) {
  return (name.starts_with("cu") || name.starts_with("hip")) &&
         (name.ends_with("Synchronize") || name.ends_with("Memcpy") ||
          name.ends_with("MemcpyWithStream"));
}

}  // namespace userbench
