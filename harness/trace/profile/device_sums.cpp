#include "trace/profile/device_sums.hpp"

#include <unordered_map>

#include "base/saturating.hpp"
#include "trace/profile/flops.hpp"

namespace userbench {
namespace {

/// What one call of an operator launched.
struct LaunchedWork {
  double flops = 0;
  std::int64_t all_ns = 0;
  std::int64_t longest_ns = -1;
  std::size_t position_of_longest = 0;
};

class FlopCounts {
 public:
  explicit FlopCounts(const Timeline& timeline) : timeline_(timeline) {}

  std::optional<double> of(const Event* call) {
    if (call == nullptr || call->inputs == kNoId) return std::nullopt;
    const auto [known, is_new] = counts_.try_emplace({call->name, call->inputs});
    if (is_new)
      known->second = count_flops(timeline_.names[call->name], timeline_.inputs[call->inputs]);
    return known->second;
  }

 private:
  const Timeline& timeline_;
  std::map<std::pair<NameId, NameId>, std::optional<double>> counts_;
};

}  // namespace

std::vector<EventSums> sum_device_work(const Timeline& timeline, const Launches& launches,
                                       bool with_flops) {
  std::vector<EventSums> all;
  std::unordered_map<EventKey, std::size_t, EventKeyHash> positions;
  // These go by the operator's position in the timeline.
  std::unordered_map<std::ptrdiff_t, LaunchedWork> counted;
  FlopCounts flops(timeline);
  for (const Event& work : timeline.events) {
    if (work.category != Category::kDeviceWork) continue;
    const DeviceLaunch* launch = launches.of(work);
    const Event* launcher = launch == nullptr ? nullptr : launch->launcher;
    const EventKey key{work.name,
                       work.thread,
                       work.inputs,
                       work.module,
                       work.stack,
                       work.phase,
                       launcher == nullptr ? kNoId : launcher->name};
    const auto [position, is_new] = positions.try_emplace(key, all.size());
    EventSums& sums = is_new ? all.emplace_back(EventSums{.key = key}) : all[position->second];
    const std::int64_t ns = saturating_difference(work.end_ns, work.start_ns);
    ++sums.calls;
    add_to(sums.self_ns, ns);
    add_to(sums.total_ns, ns);
    const std::optional<double> count = with_flops ? flops.of(launcher) : std::nullopt;
    if (!count) continue;
    LaunchedWork& own = counted[launcher - timeline.events.data()];
    own.flops = *count;
    add_to(own.all_ns, ns);
    if (ns > own.longest_ns)
      std::tie(own.longest_ns, own.position_of_longest) = std::pair(ns, position->second);
  }
  for (const auto& [position, own] : counted) {
    EventSums& sums = all[own.position_of_longest];
    sums.flops = sums.flops.value_or(0) + own.flops;
    add_to(sums.flops_ns, own.all_ns);
  }
  return all;
}

}  // namespace userbench
