#include "profile/table.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "base/text.hpp"
#include "base/units.hpp"

namespace userbench {
namespace {

constexpr std::size_t kFigureWidth = 12;
constexpr std::size_t kMaxNameWidth = 55;
constexpr std::size_t kMaxNameLength = kMaxNameWidth - 3;

using Figures = std::array<std::string, 6>;

double average_us(const ProfileRow& row) {
  return row.total_us / static_cast<double>(std::max<std::int64_t>(row.calls, 1));
}

struct SortKey {
  const char* name;
  double (*value)(const ProfileRow&);
};

constexpr std::array kSortKeys{
    SortKey{"self_cpu_time_total", [](const ProfileRow& row) { return row.self_us; }},
    SortKey{"cpu_time_total", [](const ProfileRow& row) { return row.total_us; }},
    SortKey{"cpu_time", average_us},
    SortKey{"count", [](const ProfileRow& row) { return static_cast<double>(row.calls); }},
};

std::string format_time(double us) {
  if (us >= 1e6) return fmt::format("{:.3f}s", us / 1e6);
  if (us >= 1e3) return fmt::format("{:.3f}ms", us / 1e3);
  return fmt::format("{:.3f}us", us);
}

std::string format_share(double us, double total_us) {
  return total_us > 0 ? fmt::format("{:.2f}%", 100 * us / total_us) : "--";
}

std::string shorten(const std::string& name) {
  if (display_width(name) < kMaxNameLength) return printable(name);
  return printable(truncate_to_width(name, kMaxNameLength)) + "...";
}

std::string line(const std::string& name, std::size_t name_width, const Figures& figures) {
  std::string text = fmt::format("{:>{}}  ", name, name_width);
  for (const std::string& figure : figures) text += fmt::format("{:>{}}  ", figure, kFigureWidth);
  return text + '\n';
}

std::string notes(const Profile& profile, std::size_t shown) {
  std::string text;
  if (shown < profile.rows.size()) {
    text += fmt::format("Showing {} of {} rows; profile.txt has them all.\n", shown,
                        profile.rows.size());
  }
  if (profile.dropped_events > 0) {
    text += fmt::format("Dropped events, missing from this table: {}\n", profile.dropped_events);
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

}  // namespace

std::vector<std::string> sort_keys() {
  std::vector<std::string> names;
  names.reserve(kSortKeys.size());
  for (const SortKey& key : kSortKeys) names.emplace_back(key.name);
  return names;
}

void sort_rows(std::vector<ProfileRow>& rows, const std::string& sort_by) {
  for (const SortKey& key : kSortKeys) {
    if (sort_by == key.name) std::ranges::stable_sort(rows, std::greater{}, key.value);
  }
}

std::string render_profile(const Profile& profile, const TableView& view) {
  std::vector<ProfileRow> rows = profile.rows;
  sort_rows(rows, view.sort_by);
  std::size_t name_width = 4;
  for (const ProfileRow& row : rows) {
    name_width = std::clamp(display_width(row.name) + 4, name_width, kMaxNameWidth);
  }
  if (view.rows >= 0 && view.rows < std::ssize(rows))
    rows.resize(static_cast<std::size_t>(view.rows));

  Figures dashes;
  dashes.fill(std::string(kFigureWidth, '-'));
  const std::string rule = line(std::string(name_width, '-'), name_width, dashes);
  const double total_us = profile.self_total_us();

  std::string text = rule;
  text +=
      line("Name", name_width,
           {"Self CPU %", "Self CPU", "CPU total %", "CPU total", "CPU time avg", "# of Calls"});
  text += rule;
  for (const ProfileRow& row : rows) {
    text += line(shorten(row.name), name_width,
                 {format_share(row.self_us, total_us), format_time(row.self_us),
                  format_share(row.total_us, total_us), format_time(row.total_us),
                  format_time(average_us(row)), fmt::to_string(row.calls)});
  }
  text += rule;
  text += fmt::format("Self CPU time total: {}\n", format_time(total_us));
  return text + notes(profile, rows.size());
}

}  // namespace userbench
