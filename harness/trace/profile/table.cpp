#include "trace/profile/table.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <span>

#include "base/sequences.hpp"
#include "base/statistics.hpp"
#include "base/text.hpp"
#include "base/text_table.hpp"
#include "base/units.hpp"
#include "trace/profile/corrections.hpp"
#include "trace/profile/costs.hpp"
#include "trace/profile/figures.hpp"
#include "trace/profile/grouping.hpp"
#include "trace/profile/module_tree.hpp"
#include "trace/profile/operator_table.hpp"

namespace userbench {
namespace {

struct SortKey {
  const char* name;
  double (*value)(const ProfileRow&);
};

constexpr std::array kSortKeys{
    SortKey{"self_cpu_time_total", [](const ProfileRow& row) { return row.self_us; }},
    SortKey{"cpu_time_total", [](const ProfileRow& row) { return row.total_us; }},
    SortKey{"cpu_time", [](const ProfileRow& row) { return row.average_us(); }},
    SortKey{"count", [](const ProfileRow& row) { return static_cast<double>(row.calls); }},
    SortKey{"cpu_memory_usage",
            [](const ProfileRow& row) { return static_cast<double>(row.total_bytes); }},
    SortKey{"self_cpu_memory_usage",
            [](const ProfileRow& row) { return static_cast<double>(row.self_bytes); }},
    SortKey{"flops", [](const ProfileRow& row) { return row.work ? row.work->flops : -1; }},
};

std::string describe_peak(const Profile& profile, const MemoryPeak& peak) {
  if (peak.bytes == 0) return "No tensor was allocated.\n";
  std::string text = "Peak of live tensors: " + format_memory(peak.bytes);
  if (peak.name) text += ", during " + *peak.name;
  if (peak.module) text += " in " + module_label(profile, peak.module);
  return printable(text) + '\n';
}

std::string describe_stalled_step(const Profile& profile) {
  const std::optional<std::size_t> place = profile.stalled_step();
  if (!place || *place >= profile.steps.size()) return "";
  return fmt::format(
      "Step {} took {:.1f} times as long as usual, so layers and phases leave it out.\n",
      profile.steps[*place], profile.steps_us[*place] / median(profile.steps_us));
}

/// Rows that are kept apart may each be small, while a label has all its time in one.
std::string describe_largest_operators(const Profile& profile) {
  constexpr std::size_t kNamed = 3;
  std::vector<ProfileRow> operators = regroup(profile.rows, {});
  if (operators.size() == profile.rows.size()) return "";
  std::erase_if(operators,
                [](const ProfileRow& row) { return row.name.find("::") == std::string::npos; });
  std::ranges::stable_sort(operators, std::greater{}, &ProfileRow::self_us);
  const auto parts = mapped(operators | std::views::take(kNamed), [&](const ProfileRow& row) {
    return fmt::format("{} ({})", row.name, format_share(row.self_us, profile.self_total_us()));
  });
  return parts.empty() ? ""
                       : printable("Operators over all their rows: " + join(parts, ", ")) + '\n';
}

std::string describe_outside(const Profile& profile) {
  const auto parts = mapped(outside_functions(profile), [](const OutsideFunction& function) {
    return fmt::format("{} ({})", function.frame, format_percent(function.share));
  });
  return parts.empty() ? "" : printable("The phase other is in " + join(parts, ", ")) + '\n';
}

std::string describe_phases(const Profile& profile) {
  if (profile.phases_us.size() < 2) return "";
  double all_us = 0;
  for (const auto& [phase, us] : profile.phases_us) all_us += us;
  std::vector<std::string> parts;
  for (const Phase phase : kPhasesInOrder) {
    const auto found = profile.phases_us.find(std::string(to_string(phase)));
    if (found == profile.phases_us.end()) continue;
    parts.push_back(fmt::format("{} {} ({})", found->first, format_time(found->second),
                                format_share(found->second, all_us)));
  }
  return fmt::format("Time by phase: {}\n", join(parts, ", "));
}

std::string describe_memory(const MemoryUse& memory) {
  std::vector<std::string> parts;
  for (const auto& [name, bytes] : {std::pair{"weights", memory.weights},
                                    {"gradients", memory.gradients},
                                    {"optimizer state", memory.optimizer_state},
                                    {"activations", memory.activations}}) {
    if (bytes > 0) parts.push_back(fmt::format("{} {}", name, format_memory(bytes)));
  }
  return parts.empty() ? "" : fmt::format("Memory by use: {}\n", join(parts, ", "));
}

std::string render_module_tree(const Profile& profile, const TableView& view,
                               std::optional<std::size_t> width) {
  const ModuleTable modules = module_table(profile, view.rows < 0, view.blocks());
  std::string text =
      modules.table
          .fitted(width, {"Largest own operator", "Known GFLOPs", "Own", "Forward", "Backward"})
          .render();
  for (const std::string& note : modules.notes) text += note + '\n';
  return text;
}

std::string render_module_trees(const Profile& profile, const TableView& view,
                                std::optional<std::size_t> width) {
  std::string host = render_module_tree(profile, view, width) + '\n';
  if (!profile.has_device()) return host;
  return fmt::format("GPU time by module\n{}\nHost time by module\n{}",
                     render_module_tree(device_costs(profile), view, width), host);
}

std::string render_devices(const Profile& profile, const TableView& view,
                           std::optional<std::size_t> width) {
  const std::vector<ProfileRow>& rows = profile.device_rows;
  if (rows.empty()) return "";
  const std::size_t shown = view.shown_of(rows.size());
  const TextTable table = device_table(profile, shown);
  return fmt::format("\n{}Self device time total: {}\n{}",
                     table.fitted(width, {"Input shapes", "Total", "Average", "Operator"}).render(),
                     format_time(device_costs(profile).self_total_us()),
                     hidden_rows(shown, rows.size()));
}

}  // namespace

std::vector<std::string> sort_keys() {
  return mapped(kSortKeys, [](const SortKey& key) { return std::string(key.name); });
}

Profile arranged(Profile profile, const TableView& view) {
  const Grouping grouping = Grouping::named(view.group_by);
  profile.rows = regroup(profile.rows, grouping);
  profile.device_rows = regroup(profile.device_rows, grouping);
  if (!grouping.modules && !(profile.peak && profile.peak->module)) profile.modules = {};
  if (!grouping.modules) profile.fused.clear();
  for (const SortKey& key : kSortKeys) {
    if (view.sort_by != key.name) continue;
    std::ranges::stable_sort(profile.rows, std::greater{}, key.value);
    std::ranges::stable_sort(profile.device_rows, std::greater{}, key.value);
  }
  return profile;
}

Profile arranged_to_show(const Profile& profile, const TableView& view) {
  const bool is_by_module = Grouping::named(view.group_by).modules;
  return arranged(is_by_module ? with_blocks(profile, view.blocks()) : profile, view);
}

TextTable device_table(const Profile& profile, std::size_t shown) {
  constexpr std::size_t kLongestName = 80;
  constexpr auto kLeft = TextTable::Align::kLeft;
  double all_us = 0;
  for (const ProfileRow& row : profile.device_rows) all_us += row.self_us;
  TextTable table({{"Device event", kLeft},
                   {"Self %"},
                   {"Self"},
                   {"Total"},
                   {"Average"},
                   {"Calls"},
                   {"GFLOP/s"},
                   {"Operator", kLeft},
                   {"Phase", kLeft},
                   {"Module", kLeft},
                   {"Input shapes", kLeft}});
  for (const ProfileRow& row : std::span(profile.device_rows).first(shown)) {
    table.add_row({std::string(truncate_to_width(row.name, kLongestName)),
                   format_share(row.self_us, all_us), format_time(row.self_us),
                   format_time(row.total_us), format_time(row.average_us()),
                   fmt::to_string(row.calls),
                   row.work ? format_significant(row.work->gigaflops_per_second()) : "",
                   row.launcher.value_or(""), std::string(row.phase ? to_string(*row.phase) : ""),
                   row.module ? module_label(profile, row.module) : "", row.shapes.value_or("")});
  }
  return table;
}

std::string profile_notes(const Profile& profile) {
  std::string text = describe_largest_operators(profile) + describe_phases(without_stall(profile)) +
                     describe_outside(profile) + describe_stalled_step(profile);
  if (profile.peak) text += describe_peak(profile, *profile.peak);
  if (profile.memory) text += describe_memory(*profile.memory);
  const auto is_counted = [](const ProfileRow& row) { return row.work.has_value(); };
  if (profile.has_flops && std::ranges::none_of(profile.rows, is_counted) &&
      std::ranges::none_of(profile.device_rows, is_counted))
    text += "FLOPs are unknown: no operator here has a formula and recorded inputs.\n";
  if (profile.limits) {
    text += fmt::format(
        "The {}: {} GFLOP/s in float32, or {} GB/s from memory (mem)\n",
        profile.has_device() ? "GPU's limit, with TF32" : "machine's limit on these threads",
        format_significant(profile.limits->gigaflops),
        format_significant(profile.limits->gigabytes));
  }
  for (const std::string& note : profile.notes) text += printable(note) + '\n';
  if (profile.dropped_events > 0) {
    text += fmt::format("Dropped events, missing from this table: {}; --max-events sets the cap\n",
                        profile.dropped_events);
  }
  if (profile.event_cost_ns) {
    const double overhead_us = profile.overhead_us().value_or(0);
    text +=
        fmt::format("Profiler overhead (estimate): {} events x {} ns = {}, {} of the total\n",
                    profile.events, format_significant(*profile.event_cost_ns),
                    format_time(overhead_us), format_share(overhead_us, profile.self_total_us()));
  }
  return text;
}

std::string render_profile(const Profile& profile, const TableView& view,
                           std::optional<std::size_t> width) {
  const Profile table = arranged_to_show(profile, view);
  const std::size_t shown = view.shown_of(table.rows.size());
  return fmt::format(
      "{}{}Self CPU time total: {}\n{}{}{}",
      view.group_by == "module" ? render_module_trees(arranged(profile, view), view, width) : "",
      render_operator_table(table, shown, width), format_time(table.self_total_us()),
      hidden_rows(shown, table.rows.size()), profile_notes(table),
      render_devices(table, view, width));
}

}  // namespace userbench
