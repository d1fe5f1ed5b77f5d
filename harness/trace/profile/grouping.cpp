#include "trace/profile/grouping.hpp"

#include <algorithm>
#include <tuple>

#include "base/sequences.hpp"
#include "trace/events/launches.hpp"

namespace userbench {
namespace {

/// Views, allocations and wrappers make most of the rows, and about this share of the time.
constexpr double kCondensedShare = 0.01;

ProfileRow key_of(const ProfileRow& row, const Grouping& grouping) {
  ProfileRow key{.name = row.name};
  if (grouping.shapes) key.shapes = row.shapes;
  if (grouping.modules) std::tie(key.phase, key.module) = std::tie(row.phase, row.module);
  if (grouping.shapes || grouping.modules) key.launcher = row.launcher;
  if (grouping.stacks) key.stack = row.stack;
  if (grouping.threads) key.thread = row.thread;
  return key;
}

struct KeyOrder {
  bool operator()(const ProfileRow& a, const ProfileRow& b) const {
    return std::tie(a.name, a.module, a.phase, a.shapes, a.stack, a.thread, a.launcher) <
           std::tie(b.name, b.module, b.phase, b.shapes, b.stack, b.thread, b.launcher);
  }
};

}  // namespace

Grouping Grouping::named(std::string_view name) {
  const bool is_exclusive = name == "op" || name == "shape" || name == "stack";
  return {.shapes = name == "shape" || !is_exclusive,
          .modules = name == "module",
          .stacks = name == "stack" || !is_exclusive,
          .threads = name == "thread"};
}

std::vector<std::string> grouping_names() { return {"op", "shape", "module", "stack", "thread"}; }

std::vector<ProfileRow> regroup(const std::vector<ProfileRow>& rows, const Grouping& grouping) {
  std::vector<ProfileRow> merged;
  std::map<ProfileRow, std::size_t, KeyOrder> positions;
  for (const ProfileRow& row : rows) {
    const auto [position, is_new] = positions.try_emplace(key_of(row, grouping), merged.size());
    if (is_new) merged.push_back(position->first);
    merged[position->second].add(row);
  }
  return merged;
}

void extend(Profile& profile, Profile later) {
  later.steps.insert(later.steps.begin(), profile.steps.begin(), profile.steps.end());
  const auto slowest_us = [](const Profile& own) {
    return own.steps_us.empty() ? 0 : std::ranges::max(own.steps_us);
  };
  for (ProfileRow& row : slowest_us(later) > slowest_us(profile) ? profile.rows : later.rows)
    row.slowest_us = 0;
  later.steps_us = profile.steps_us += later.steps_us;
  std::ranges::move(later.rows, std::back_inserter(profile.rows));
  later.rows = regroup(profile.rows, kEverythingApart);
  later.device_rows = regroup(profile.device_rows += later.device_rows, kEverythingApart);
  later.device_steps = profile.device_steps += later.device_steps;
  if (profile.peak && (!later.peak || later.peak->bytes <= profile.peak->bytes))
    later.peak = profile.peak;
  if (profile.memory && later.memory)
    later.memory->activations = std::max(later.memory->activations, profile.memory->activations);
  if (later.allocated_bytes) *later.allocated_bytes += profile.allocated_bytes.value_or(0);
  for (const auto& [phase, us] : profile.phases_us) later.phases_us[phase] += us;
  for (const auto& [frame, us] : profile.outside_us) later.outside_us[frame] += us;
  for (const auto& [kernel, us] : profile.fused) later.fused[kernel] += us;
  later.unused_nodes += profile.unused_nodes;
  later.events += profile.events;
  later.dropped_events += profile.dropped_events;
  profile = std::move(later);
}

void condense(Profile& profile, const Grouping& asked) {
  if (!asked.modules) profile.fused.clear();
  std::vector<ProfileRow> operators = regroup(profile.rows, {});
  std::ranges::stable_sort(operators, {}, &ProfileRow::self_us);
  std::set<std::string> cheapest;
  double allowance_us = asked.modules ? -1 : kCondensedShare * profile.self_total_us();
  for (const ProfileRow& row : operators) {
    allowance_us -= row.self_us;
    if (allowance_us >= 0) cheapest.insert(row.name);
  }
  for (ProfileRow& row : profile.rows) {
    // A loop and a conversion are cheap in themselves, but a finding must name their module.
    const bool is_in_loop = static_cast<double>(row.calls) >= kCallsInLoop * profile.step_count();
    if (cheapest.contains(row.name) && !is_in_loop && !row.is_conversion() &&
        !waits_for_device(row.name))
      std::tie(row.phase, row.module) = std::pair(std::nullopt, std::nullopt);
  }
  profile.rows = regroup(
      profile.rows, {.shapes = true, .modules = true, .stacks = true, .threads = asked.threads});
  std::ranges::stable_sort(profile.rows, std::greater{}, &ProfileRow::self_us);
}

}  // namespace userbench
