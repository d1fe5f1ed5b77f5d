#include "present/dashboard/profile_details.hpp"

#include "analysis/findings/breakdown.hpp"
#include "analysis/findings/findings.hpp"
#include "base/text.hpp"
#include "base/units.hpp"
#include "present/dashboard/cells.hpp"
#include "present/explanation/text.hpp"
#include "trace/profile/costs.hpp"
#include "trace/profile/figures.hpp"
#include "trace/profile/module_tree.hpp"
#include "trace/profile/operator_table.hpp"

namespace userbench {
namespace {

/// A phase, a module or an operator, with the self time of all below it.
struct ProfileFrame {
  std::string kind;
  std::string name;
  double us = 0;
  /// Phases and modules keep their own order, and operators follow them.
  std::map<std::pair<NameId, std::string>, ProfileFrame> children;

  ProfileFrame& enter(NameId order, const char* child_kind, const std::string& child_name,
                      double more_us) {
    ProfileFrame& child =
        children.try_emplace({order, child_name}, ProfileFrame{child_kind, child_name})
            .first->second;
    child.us += more_us;
    return child;
  }
};

ProfileFrame frames_of(const Profile& profile) {
  ProfileFrame root{"all", "all", profile.self_total_us()};
  for (const ProfileRow& row : profile.rows) {
    ProfileFrame* frame = &root;
    if (row.phase) {
      const auto order = static_cast<NameId>(std::ranges::find(kPhasesInOrder, *row.phase) -
                                             kPhasesInOrder.begin());
      frame = &frame->enter(order, "phase", std::string(to_string(*row.phase)), row.self_us);
    }
    for (const NameId id :
         profile.modules.lineage(row.module ? profile.modules.find(*row.module) : kNoId))
      frame = &frame->enter(id, "module", profile.modules[id].label(), row.self_us);
    frame->enter(kNoId, "operator", row.name, row.self_us);
  }
  return root;
}

Json frame_json(const ProfileFrame& frame, double all_us) {
  constexpr double kNarrowestShare = 1e-4;
  Json children = Json::array();
  for (const auto& [key, child] : frame.children)
    if (child.us > kNarrowestShare * all_us) children.push_back(frame_json(child, all_us));
  return {{"kind", frame.kind},
          {"name", frame.name},
          {"us", rounded_for_chart(frame.us)},
          {"figures", fmt::format("{}, {}", format_time(frame.us), format_share(frame.us, all_us))},
          {"children", std::move(children)}};
}

Json finding_json(const Finding& finding) {
  return {{"title", finding.title},
          {"share", format_percent(finding.share)},
          {"place", describe_place(finding)},
          {"evidence", describe_evidence(finding)},
          {"advice", finding.advice}};
}

Json device_details(const Observation& seen) {
  if (!seen.profile.has_device()) return nullptr;
  const Profile costs = device_costs(seen.profile);
  const Profile kernels = arranged(seen.profile, {.group_by = "shape"});
  return {{"limit", describe_limit(break_down(seen))},
          {"layers", has_modules(costs) ? cells_json(module_table(costs, true).table) : Json()},
          {"kernels", cells_json(device_table(kernels, kernels.device_rows.size()))},
          {"flame", frame_json(frames_of(costs), costs.self_total_us())}};
}

}  // namespace

Json profile_details(const Result& run, const CaseResult& entry) {
  const Profile& profile = *entry.profile;
  const Profile operators = arranged_to_show(profile, run.view);
  const ModuleTable layers = module_table(arranged(profile, {.group_by = "module"}), true);
  const Observation seen = observe_case(entry, run.environment_of(entry));
  const std::vector<StepPart> points =
      roofline_points(profile.has_device() ? device_costs(profile) : profile);
  std::vector<std::string> layer_notes = layers.notes;
  // Other backends say in a note of their own what would show their modules.
  if (run.view.group_by != "module" && profile.module_note.empty() &&
      entry.settings.backend.empty())
    layer_notes.emplace_back("Run with --group-by module to give every operator its layer.");
  std::vector<std::string> notes = split(profile_notes(operators), '\n');
  if (const std::optional<std::string> stall = describe_stall(seen)) notes.push_back(*stall);
  return {{"span", fmt::format("Times and calls are sums over {}, as in profile.txt.",
                               format_count(static_cast<std::size_t>(profile.step_count()),
                                            "profiled step"))},
          {"findings", mapped(find_faults(seen), finding_json)},
          {"gpu", device_details(seen)},
          {"roofline", {{"limits", profile.limits}, {"points", points}}},
          {"operators", cells_json(operator_cells(operators))},
          {"notes", notes},
          {"layers", has_modules(profile) ? cells_json(layers.table) : Json()},
          {"layer_notes", layer_notes},
          {"flame", frame_json(frames_of(profile), profile.self_total_us())}};
}

}  // namespace userbench
