#include "trace/profile/corrections.hpp"

#include <tuple>

#include "base/sequences.hpp"

namespace userbench {
namespace {

/// Changes a row's self time, and all the sums that hold it.
void set_self_time(Profile& profile, ProfileRow& row, double us) {
  const double change_us = us - row.self_us;
  if (row.work) row.work->us = std::max(0.0, row.work->us + change_us);
  row.total_us = row.total_us == row.self_us ? us : row.total_us + change_us;
  row.self_us = us;
  if (!row.phase) return;
  const auto phase = profile.phases_us.find(std::string(to_string(*row.phase)));
  if (phase != profile.phases_us.end()) phase->second = std::max(0.0, phase->second + change_us);
}

using Place = std::tuple<std::string, std::optional<std::string>, std::optional<Phase>>;

std::map<Place, ProfileRow> by_place(const Profile& profile) {
  std::map<Place, ProfileRow> rows;
  for (const ProfileRow& row : profile.rows) rows[{row.name, row.module, row.phase}].add(row);
  return rows;
}

}  // namespace

Profile without_stall(Profile profile) {
  if (!profile.stalled_step()) return profile;
  const auto steps = static_cast<double>(profile.steps_us.size());
  for (ProfileRow& row : profile.rows) {
    const double others_us = row.self_us - row.slowest_us;
    if (others_us > 0 && !row.waits_for_workers())
      set_self_time(profile, row, others_us * steps / (steps - 1));
  }
  profile.steps_us.clear();
  return profile;
}

void take_least_times(std::vector<Profile>& profiles) {
  auto places = mapped(profiles, by_place);
  const auto step_us = [&](std::size_t index, const ProfileRow& row) {
    return places[index][{row.name, row.module, row.phase}].self_us / profiles[index].step_count();
  };
  for (std::size_t own = 0; own < profiles.size(); ++own) {
    for (ProfileRow& row : profiles[own].rows) {
      const double own_us = step_us(own, row);
      double least_us = own_us;
      for (std::size_t other = 0; other < profiles.size(); ++other)
        least_us = std::min(least_us, step_us(other, row));
      if (least_us < own_us && own_us > 0 && !row.waits_for_workers())
        set_self_time(profiles[own], row, row.self_us * least_us / own_us);
    }
  }
}

void take_python_times(Profile& traced, const Profile& plain) {
  const auto slowed = by_place(traced);
  const auto usual = by_place(without_stall(plain));
  const double steps = traced.step_count() / plain.step_count();
  for (ProfileRow& row : traced.rows) {
    const auto found = usual.find({row.name, row.module, row.phase});
    if (found == usual.end() || row.name.find("::") != std::string::npos) continue;
    const ProfileRow& whole = slowed.at(found->first);
    if (whole.self_us <= 0) continue;
    const double total_us = row.total_us * steps * found->second.total_us / whole.total_us;
    set_self_time(traced, row, row.self_us * steps * found->second.self_us / whole.self_us);
    row.total_us = std::max(row.self_us, total_us);
    row.slowest_us = row.self_us / traced.step_count();
  }
  std::ranges::stable_sort(traced.rows, std::greater{}, &ProfileRow::self_us);
  // Only an operator can have stalled now, so the slowest step is set against the mean of the rest.
  if (traced.steps_us.size() > 1) {
    double slowest_us = 0;
    for (const ProfileRow& row : traced.rows) slowest_us += row.slowest_us;
    const auto slowest = std::ranges::max_element(traced.steps_us);
    std::ranges::fill(traced.steps_us,
                      (traced.self_total_us() - slowest_us) / (traced.step_count() - 1));
    *slowest = slowest_us;
  }
  traced.outside_us = plain.outside_us;
  traced.has_plain_times = true;
}

}  // namespace userbench
