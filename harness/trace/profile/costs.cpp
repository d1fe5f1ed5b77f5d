#include "trace/profile/costs.hpp"

#include <utility>

#include "trace/events/launches.hpp"
#include "trace/profile/grouping.hpp"

namespace userbench {
namespace {

void sum_phases(Profile& profile) {
  profile.phases_us.clear();
  for (const ProfileRow& row : profile.rows)
    if (row.phase) profile.phases_us[std::string(to_string(*row.phase))] += row.self_us;
}

}  // namespace

Profile device_costs(const Profile& profile) {
  std::vector<ProfileRow> rows = profile.device_rows;
  for (ProfileRow& row : rows) {
    // A fill only prepares for its operator's kernel, and is no call of its own.
    if (row.launcher && row.name.starts_with("Memset")) row.calls = 0;
    row.name = std::exchange(row.launcher, std::nullopt).value_or(row.name);
  }
  Profile costs{.steps = profile.steps,
                .rows = regroup(rows, {.shapes = true, .modules = true, .stacks = true}),
                .modules = profile.modules,
                .module_note = profile.module_note,
                .has_flops = profile.has_flops,
                .limits = profile.limits,
                .dropped_events = profile.dropped_events};
  std::ranges::stable_sort(costs.rows, std::greater{}, &ProfileRow::self_us);
  sum_phases(costs);
  return costs;
}

Profile host_costs(Profile profile) {
  if (!profile.has_device()) return profile;
  std::erase_if(profile.rows, [](const ProfileRow& row) { return waits_for_device(row.name); });
  profile.device_rows.clear();
  profile.device_steps.clear();
  return profile;
}

}  // namespace userbench
