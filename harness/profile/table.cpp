#include "profile/table.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <span>

#include "base/text.hpp"
#include "base/units.hpp"

namespace userbench {
namespace {

constexpr std::size_t kFigureWidth = 12;
constexpr std::size_t kMaxNameWidth = 55;
constexpr std::size_t kMaxShapesWidth = 80;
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

/// The widths of the two columns that vary; 0 leaves out the shapes.
struct Layout {
  std::size_t name_width = 4;
  std::size_t shapes_width = 0;

  explicit Layout(const std::vector<ProfileRow>& rows) {
    for (const ProfileRow& row : rows) {
      name_width = std::clamp(display_width(row.name) + 4, name_width, kMaxNameWidth);
      if (row.shapes)
        shapes_width = std::clamp(row.shapes->size() + 4, shapes_width, kMaxShapesWidth);
    }
  }

  [[nodiscard]] std::string line(const std::string& name, const Figures& figures,
                                 const std::string& shapes) const {
    std::string text = fmt::format("{:>{}}  ", name, name_width);
    for (const std::string& figure : figures) text += fmt::format("{:>{}}  ", figure, kFigureWidth);
    if (shapes_width > 0)
      text += fmt::format("{:>{}}  ", truncate_to_width(shapes, kMaxShapesWidth), shapes_width);
    return text + '\n';
  }

  [[nodiscard]] std::string rule() const {
    Figures dashes;
    dashes.fill(std::string(kFigureWidth, '-'));
    return line(std::string(name_width, '-'), dashes, std::string(shapes_width, '-'));
  }
};

std::string notes(const Profile& profile) {
  std::string text;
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

std::vector<ProfileRow> arrange_rows(const Profile& profile, const TableView& view) {
  std::vector<ProfileRow> rows = view.group_by == "op" ? rows_by_name(profile.rows) : profile.rows;
  for (const SortKey& key : kSortKeys) {
    if (view.sort_by == key.name) std::ranges::stable_sort(rows, std::greater{}, key.value);
  }
  return rows;
}

std::string render_profile(const Profile& profile, const TableView& view) {
  const std::vector<ProfileRow> rows = arrange_rows(profile, view);
  const std::size_t shown =
      view.rows < 0 ? rows.size() : std::min(rows.size(), static_cast<std::size_t>(view.rows));
  const Layout layout(rows);
  const double total_us = profile.self_total_us();

  std::string text = layout.rule();
  text += layout.line(
      "Name", {"Self CPU %", "Self CPU", "CPU total %", "CPU total", "CPU time avg", "# of Calls"},
      "Input Shapes");
  text += layout.rule();
  for (const ProfileRow& row : std::span(rows).first(shown)) {
    text += layout.line(shorten(row.name),
                        {format_share(row.self_us, total_us), format_time(row.self_us),
                         format_share(row.total_us, total_us), format_time(row.total_us),
                         format_time(average_us(row)), fmt::to_string(row.calls)},
                        printable(row.shapes.value_or("")));
  }
  text += layout.rule();
  text += fmt::format("Self CPU time total: {}\n", format_time(total_us));
  if (shown < rows.size())
    text += fmt::format("Showing {} of {} rows; profile.txt has them all.\n", shown, rows.size());
  return text + notes(profile);
}

}  // namespace userbench
