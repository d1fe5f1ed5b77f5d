#include "trace/profile/roll_up.hpp"

#include <cmath>

#include "base/sequences.hpp"
#include "base/statistics.hpp"
#include "base/text.hpp"
#include "trace/profile/grouping.hpp"
#include "trace/profile/module_tree.hpp"

namespace userbench {
namespace {

std::string_view last_name(std::string_view path) { return path.substr(path.rfind('.') + 1); }

/// Returns the part of a module's path that follows its parent's.
std::string own_part(const Modules& modules, NameId id) {
  const NameId parent = modules[id].parent;
  return modules[id].path.substr(parent == kNoId ? 0 : modules[parent].path.size());
}

/// Returns for each module a hash of the names and classes inside it, which is empty for a leaf.
std::vector<std::string> insides_of(const Modules& modules) {
  std::vector<std::string> insides(modules.size());
  for (NameId id = modules.size(); id-- > 0;) {
    if (const NameId parent = modules[id].parent; parent != kNoId)
      insides[parent] =
          stable_hash(insides[parent] + own_part(modules, id) + modules[id].type + insides[id]);
  }
  return insides;
}

/// Returns the commonest kind of block in each list. A few plain layers are seldom copies of each
/// other, and neither are those that have other layers between them.
std::vector<std::vector<NameId>> repeated_blocks(const Modules& modules) {
  constexpr std::size_t kFewestLeaves = 4;
  const std::vector<std::string> insides = insides_of(modules);
  std::map<std::string_view, std::map<std::string, std::vector<NameId>>> lists;
  for (NameId id = 0; id < modules.size(); ++id) {
    const std::string& path = modules[id].path;
    if (parse_integer(last_name(path)))
      lists[parent_path(path).value_or("")][modules[id].type + insides[id]].push_back(id);
  }
  std::vector<std::vector<NameId>> all;
  for (const auto& [list, kinds] : lists) {
    std::vector<NameId> commonest;
    for (const auto& [kind, ids] : kinds) {
      const bool are_copies = insides[ids.front()].empty()
                                  ? kinds.size() == 1 && ids.size() >= kFewestLeaves
                                  : ids.size() > 1;
      if (are_copies && ids.size() > commonest.size()) commonest = ids;
    }
    if (!commonest.empty()) all.push_back(std::move(commonest));
  }
  return all;
}

}  // namespace

RollUp::RollUp(const Modules& modules, const std::map<std::string, double>& amounts,
               double notable) {
  const auto amount_of = [&](NameId id) {
    const auto found = amounts.find(modules[id].path);
    return found == amounts.end() ? 0 : found->second;
  };
  std::set<NameId> rolled;
  for (std::vector<NameId>& blocks : repeated_blocks(modules)) {
    const double usual = median(mapped(blocks, amount_of));
    std::erase_if(blocks, [&](NameId id) {
      return std::abs(amount_of(id) - usual) > std::max(notable, std::abs(usual) / 2);
    });
    if (blocks.size() > 1) rolled.insert(blocks.begin(), blocks.end());
  }
  std::vector<std::string> paths;
  std::map<std::string, int> copies;
  for (NameId id = 0; id < modules.size(); ++id) {
    const NameId parent = modules[id].parent;
    std::string path = (parent == kNoId ? "" : paths[parent]) + own_part(modules, id);
    if (rolled.contains(id)) path.replace(path.rfind('.') + 1, std::string::npos, "*");
    if (path != modules[id].path) paths_[modules[id].path] = path;
    ++copies[paths.emplace_back(std::move(path))];
  }
  for (NameId id = 0; id < modules.size(); ++id)
    rolled_.add(paths[id], modules[id].type, copies[paths[id]]);
}

std::string RollUp::path_of(const std::string& exact) const {
  const auto found = paths_.find(exact);
  return found == paths_.end() ? exact : found->second;
}

std::string RollUp::name_of(const std::string& path) const {
  const NameId id = rolled_.find(path_of(path));
  return id == kNoId ? path : rolled_[id].name();
}

Profile RollUp::applied_to(Profile profile) const {
  if (paths_.empty()) return profile;
  const auto roll = [&](const std::string& path) { return path_of(path); };
  if (profile.modules.size() > 0) profile.modules = rolled_;
  for (std::vector<ProfileRow>* rows : {&profile.rows, &profile.device_rows}) {
    for (ProfileRow& row : *rows)
      if (row.module) row.module = roll(*row.module);
    *rows = regroup(*rows, kEverythingApart);
  }
  FusedKernels fused;
  for (const auto& [kernel, us] : profile.fused)
    fused[{kernel.name, roll(kernel.module), mapped(kernel.covers, roll)}] += us;
  profile.fused = std::move(fused);
  return profile;
}

Profile with_blocks(Profile profile, Blocks blocks) {
  constexpr double kNotableShare = 0.05;
  if (blocks == Blocks::kUnfolded) return profile;
  std::map<std::string, double> us;
  for (const ModuleTime& time : module_times(profile)) us[time.path] = time.us;
  const RollUp roll_up(profile.modules, us, kNotableShare * profile.self_total_us());
  return roll_up.applied_to(std::move(profile));
}

}  // namespace userbench
