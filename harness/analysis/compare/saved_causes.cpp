#include "analysis/compare/saved_causes.hpp"

#include "analysis/compare/causes.hpp"
#include "base/sequences.hpp"
#include "os/process/parallel.hpp"
#include "results/tree/reading.hpp"

namespace userbench {
namespace {

/// Reads each run of these changes once.
void explain_together(const std::vector<SavedChange>& changes, Blocks blocks) {
  std::map<const SavedRun*, std::set<std::string>> wanted;
  for (const SavedChange& change : changes)
    for (const auto* side : {&change.before, &change.after})
      for (const Reading& reading : *side) wanted[reading.run].insert(reading.owner->id);
  std::map<const SavedRun*, ProfilesByCase> fetched;
  for (const auto& [run, case_ids] : wanted)
    if (!run->has_profile_rows) fetched[run] = read_profiles(*run, case_ids);

  const auto profiles_of = [&](const std::vector<Reading>& readings) {
    std::vector<Profile> profiles;
    for (const auto& [run, owner, metric] : readings) {
      if (run->has_profile_rows) {
        profiles.push_back(*owner->profile);
      } else if (const ProfilesByCase& own = fetched.at(run); own.contains(owner->id)) {
        profiles.push_back(own.at(owner->id));
      }
    }
    return profiles;
  };
  for (const SavedChange& change : changes) {
    const std::vector<Profile> before = profiles_of(change.before);
    const std::vector<Profile> after = profiles_of(change.after);
    if (!before.empty() && !after.empty())
      *change.causes = find_causes(before, after, change.delta_ms, blocks);
  }
}

}  // namespace

void fill_in_causes(std::vector<SavedChange> changes, Blocks blocks) {
  // Changes that begin with the same run share their files, and only a few groups' profiles are in
  // memory at once.
  std::map<const SavedRun*, std::vector<SavedChange>> by_run;
  for (SavedChange& change : changes) {
    for (auto* side : {&change.before, &change.after})
      std::erase_if(*side, [](const Reading& reading) { return !reading.owner->profile; });
    if (change.before.empty() || change.after.empty()) continue;
    const SavedRun* first = change.after.front().run;
    by_run[first].push_back(std::move(change));
  }
  const auto groups = mapped(by_run, [](const auto& group) { return &group.second; });
  for_each_in_parallel(groups.size(),
                       [&](std::size_t index) { explain_together(*groups[index], blocks); });
}

}  // namespace userbench
