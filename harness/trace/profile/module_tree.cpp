#include "trace/profile/module_tree.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.hpp"
#include "base/text_table.hpp"
#include "base/units.hpp"
#include "trace/profile/corrections.hpp"
#include "trace/profile/figures.hpp"

namespace userbench {
namespace {

constexpr double kSmallestShownShare = 0.001;

struct Node {
  std::map<Phase, double> phases_us;
  ProfileRow sum;
  /// The self time of the module's own operators, without those of its children.
  std::map<std::string, double> own_us;
  /// The time of each kernel that does some of its work, and counts under a module outside it.
  std::map<std::string, double> fused_us;
  std::vector<NameId> children;

  [[nodiscard]] double all_fused_us() const {
    double us = 0;
    for (const auto& [kernel, own] : fused_us) us += own;
    return us;
  }

  void add(const ProfileRow& row) {
    if (row.phase) phases_us[*row.phase] += row.self_us;
    sum.add(row);
  }
};

class Tree {
 public:
  Tree(const Profile& profile, bool whole)
      : profile_(profile), whole_(whole), nodes_(profile.modules.size()) {
    for (NameId id = 0; id < profile.modules.size(); ++id) {
      const NameId parent = profile.modules[id].parent;
      (parent == kNoId ? roots_ : nodes_[parent].children).push_back(id);
    }
    for (const ProfileRow& row : profile.rows) {
      const NameId id = row.module ? profile.modules.find(*row.module) : kNoId;
      const bool stands_apart =
          row.phase == Phase::kData || row.phase == Phase::kOptimizer || row.phase == Phase::kOther;
      Node& outside =
          outside_[stands_apart ? row.phase.value_or(Phase::kForward) : Phase::kForward];
      (id == kNoId ? outside : nodes_[id]).own_us[row.name] += row.self_us;
      if (id == kNoId) outside.add(row);
      for (const NameId owner : profile.modules.lineage(id)) nodes_[owner].add(row);
    }
    for (const auto& [kernel, us] : profile.fused) add_fused(kernel, us);
  }

  [[nodiscard]] std::vector<ModuleTime> times() const {
    std::vector<ModuleTime> all;
    for (NameId id = 0; id < nodes_.size(); ++id) {
      const Node& node = nodes_[id];
      if (node.sum.calls > 0 || !node.fused_us.empty())
        all.push_back({profile_.modules[id].path, node.sum.self_us, node.all_fused_us()});
    }
    return all;
  }

  ModuleTable table() {
    add_row("(data)", outside_[Phase::kData]);
    add_subtrees(roots_, 0);
    add_row(module_label(profile_, std::nullopt), outside_[Phase::kForward]);
    add_row("(optimizer)", outside_[Phase::kOptimizer]);
    add_row("(other)", outside_[Phase::kOther]);
    if (hidden_ == 0) return {table_};
    return {table_,
            {fmt::format("Left out: {} below {}% each; --rows -1 shows all.",
                         format_count(hidden_, "module"), 100 * kSmallestShownShare)}};
  }

 private:
  void add_fused(const FusedKernel& kernel, double us) {
    const Modules& modules = profile_.modules;
    std::set<NameId> others;
    for (const std::string& path : kernel.covers) {
      for (const NameId id : modules.lineage(modules.find(path)))
        if (!modules.is_within(modules.find(kernel.module), id)) others.insert(id);
    }
    for (const NameId id : others)
      nodes_[id]
          .fused_us[fmt::format("{} in {}", kernel.name, module_label(profile_, kernel.module))] +=
          us;
  }

  void add_subtrees(const std::vector<NameId>& ids, std::size_t depth) {
    for (const NameId id : ids) {
      const Node& node = nodes_[id];
      if (whole_ || node.sum.self_us + node.all_fused_us() >= kSmallestShownShare * all_us_) {
        add_row(std::string(2 * depth, ' ') + profile_.modules[id].label(), node);
      } else if (node.sum.calls > 0) {
        ++hidden_;
      }
      add_subtrees(node.children, depth + 1);
    }
  }

  void add_row(const std::string& label, const Node& node) {
    if (node.sum.calls == 0 && node.fused_us.empty()) return;
    const double steps = profile_.step_count();
    const auto time = [&](double us) { return us > 0 ? format_time(us / steps) : ""; };
    const auto time_in = [&](Phase phase) {
      return time(node.phases_us.contains(phase) ? node.phases_us.at(phase) : 0);
    };
    double own_us = 0;
    for (const auto& [name, us] : node.own_us) own_us += us;
    const auto& named = node.sum.calls == 0 ? node.fused_us : node.own_us;
    const auto largest =
        std::ranges::max_element(named, {}, [](const auto& entry) { return entry.second; });
    const std::optional<CountedWork>& work = node.sum.work;
    table_.add_row(
        {label, time_in(Phase::kForward), time_in(Phase::kPrefill), time_in(Phase::kDecode),
         time_in(Phase::kBackward), format_time(node.sum.self_us / steps),
         format_share(node.sum.self_us, all_us_),
         profile_.peak ? format_memory(node.sum.self_bytes / static_cast<std::int64_t>(steps)) : "",
         work ? format_significant(work->flops / 1e9 / steps) : "",
         work ? format_significant(work->gigaflops_per_second()) : "", time(own_us),
         time(node.all_fused_us()), largest == named.end() ? "" : largest->first});
  }

  const Profile& profile_;
  bool whole_;
  double all_us_ = profile_.self_total_us();
  std::vector<Node> nodes_;
  std::vector<NameId> roots_;
  /// The work that is in no module. The forward phase's node has the model's other phases too.
  std::map<Phase, Node> outside_;
  std::size_t hidden_ = 0;
  TextTable table_{{{"Module", TextTable::Align::kLeft},
                    {"Forward"},
                    {"Prefill"},
                    {"Decode"},
                    {"Backward"},
                    {"Total"},
                    {"Share"},
                    {"Memory"},
                    {"Known GFLOPs"},
                    {"GFLOP/s"},
                    {"Own"},
                    {"Fused"},
                    {"Largest own operator", TextTable::Align::kLeft}}};
};

}  // namespace

std::vector<ModuleTime> module_times(const Profile& profile) { return Tree(profile, true).times(); }

bool has_modules(const Profile& profile) {
  return std::ranges::any_of(profile.rows,
                             [](const ProfileRow& row) { return row.module.has_value(); });
}

ModuleTable module_table(const Profile& profile, bool whole, Blocks blocks) {
  std::string note = profile.module_note;
  if (note.empty() && !has_modules(profile)) note = "No modules were recorded.";
  if (!profile.fused.empty()) {
    note += note.empty() ? "" : " ";
    note += "Fused is the time of kernels that do a module's work but count under another module.";
  }
  const Profile shown = with_blocks(without_stall(profile), blocks);
  ModuleTable table = Tree(shown, whole).table();
  if (!profile.steps.empty()) table.notes.emplace_back("These times are those of one step.");
  if (shown.modules.size() < profile.modules.size())
    table.notes.emplace_back("A row with * sums repeated blocks; --unfold lists each.");
  if (!note.empty()) table.notes.push_back(printable(note));
  return table;
}

}  // namespace userbench
