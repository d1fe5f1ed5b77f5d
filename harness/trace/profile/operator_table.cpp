#include "trace/profile/operator_table.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <span>

#include "base/sequences.hpp"
#include "base/text.hpp"
#include "base/units.hpp"
#include "trace/profile/figures.hpp"

namespace userbench {
namespace {

constexpr std::size_t kFigureWidth = 12;
constexpr std::size_t kMaxNameWidth = 55;
constexpr std::size_t kMaxShapesWidth = 80;
constexpr std::size_t kMaxSourceWidth = 75;

using Row = const ProfileRow&;
using Cell = std::function<std::string(Row)>;

struct Column {
  std::string heading;
  /// Only the stack column's cells have several lines.
  Cell cell;
  std::size_t width = kFigureWidth;
  bool is_left = false;
  bool is_text = false;
};

std::string short_name(Row row) {
  constexpr std::size_t kLongest = kMaxNameWidth - 3;
  if (display_width(row.name) < kLongest) return printable(row.name);
  return printable(truncate_to_width(row.name, kLongest)) + "...";
}

/// Shortens each long frame by cutting off its start.
std::string short_frames(Row row) {
  std::vector<std::string> frames = split(row.stack.value_or(""), '\n');
  for (std::string& frame : frames) {
    const std::size_t width = display_width(frame);
    if (width > kMaxSourceWidth)
      frame.replace(0, truncate_to_width(frame, width - kMaxSourceWidth + 3).size(), "...");
    frame = printable(frame);
  }
  return join(frames, "\n");
}

class Layout {
 public:
  explicit Layout(const Profile& profile) : profile_(profile) {
    add_text("Name", short_name, kMaxNameWidth);
    add_times();
    if (profile.peak) {
      columns_.push_back({"CPU Mem", [](Row row) { return format_memory(row.total_bytes); }});
      columns_.push_back({"Self CPU Mem", [](Row row) { return format_memory(row.self_bytes); }});
    }
    columns_.push_back({"# of Calls", [](Row row) { return fmt::to_string(row.calls); }});
    if (any(&ProfileRow::shapes)) add_inputs();
    if (any(&ProfileRow::work)) add_work();
    if (any(&ProfileRow::thread))
      add_left("Thread", [](Row row) { return printable(row.thread.value_or(RowThread{}).label); });
    if (any(&ProfileRow::phase)) add_modules();
    has_stacks_ = any(&ProfileRow::stack);
    if (has_stacks_) add_left("Source Location", short_frames);
  }

  [[nodiscard]] std::string heading() const {
    return line([](const Column& column) { return column.heading; });
  }

  [[nodiscard]] std::string rule() const {
    return line([](const Column& column) { return std::string(column.width, '-'); });
  }

  [[nodiscard]] std::string lines_of(Row row) const {
    if (!has_stacks_) return line([&](const Column& column) { return column.cell(row); });
    std::vector<std::string> frames = split(columns_.back().cell(row), '\n');
    frames.resize(std::max<std::size_t>(frames.size(), 1) + 1);
    std::string text;
    for (const std::string& frame : frames) {
      text += line([&](const Column& column) {
        if (&column == &columns_.back()) return frame;
        return text.empty() ? column.cell(row) : "";
      });
    }
    return text;
  }

  [[nodiscard]] TextTable cells(std::size_t shown) const {
    using enum TextTable::Align;
    TextTable table(mapped(columns_, [](const Column& column) {
      return TextTable::Column{column.heading, column.is_text ? kLeft : kRight};
    }));
    for (Row row : std::span(profile_.rows).first(shown)) {
      std::vector<std::string> texts = mapped(columns_, [&](const Column& column) {
        return join(split(column.cell(row), '\n'), " < ");
      });
      texts.front() = row.name;
      table.add_row(std::move(texts));
    }
    return table;
  }

 private:
  template <class Member>
  [[nodiscard]] bool any(Member member) const {
    return std::ranges::any_of(profile_.rows, [&](Row row) { return (row.*member).has_value(); });
  }

  void add_text(const std::string& heading, const Cell& cell, std::size_t most) {
    std::size_t width = heading.size();
    for (Row row : profile_.rows) {
      for (const std::string& text : split(cell(row), '\n'))
        width = std::max(width, std::min(display_width(text) + 4, most));
    }
    columns_.push_back({.heading = heading, .cell = cell, .width = width, .is_text = true});
  }

  void add_left(const std::string& heading, const Cell& cell) {
    add_text(heading, cell, kMaxSourceWidth);
    columns_.back().is_left = true;
  }

  void add_times() {
    const double all_us = profile_.self_total_us();
    columns_.insert(columns_.end(),
                    {{"Self CPU %", [=](Row row) { return format_share(row.self_us, all_us); }},
                     {"Self CPU", [](Row row) { return format_time(row.self_us); }},
                     {"CPU total %", [=](Row row) { return format_share(row.total_us, all_us); }},
                     {"CPU total", [](Row row) { return format_time(row.total_us); }},
                     {"CPU time avg", [](Row row) { return format_time(row.average_us()); }}});
  }

  void add_inputs() {
    add_text(
        "Input Shapes",
        [](Row row) {
          return printable(truncate_to_width(row.shapes.value_or(""), kMaxShapesWidth));
        },
        kMaxShapesWidth);
    if (std::ranges::any_of(profile_.rows, [](Row row) { return !row.dtypes.empty(); }))
      add_text(
          "Input Types",
          [](Row row) { return printable(fmt::to_string(fmt::join(row.dtypes, ", "))); },
          kMaxShapesWidth);
  }

  /// Adds the FLOP columns, in the unit that suits the smallest count.
  void add_work() {
    constexpr std::array kPrefixes{"", "K", "M", "G", "T", "P"};
    double power = kPrefixes.size() - 1;
    for (Row row : profile_.rows) {
      if (row.work && row.work->flops >= 1)
        power = std::min(power, std::floor(std::log10(row.work->flops) / 3));
    }
    const double unit = std::pow(1000, power);
    columns_.push_back(
        {fmt::format("Total {}FLOPs", kPrefixes.at(static_cast<std::size_t>(power))),
         [=](Row row) { return row.work ? fmt::format("{:.3f}", row.work->flops / unit) : "--"; }});
    for (Row row : profile_.rows)
      columns_.back().width = std::max(columns_.back().width, columns_.back().cell(row).size());
    columns_.push_back({"GFLOP/s", [](Row row) {
                          return row.work ? format_significant(row.work->gigaflops_per_second())
                                          : "--";
                        }});
    if (!profile_.limits) return;
    columns_.push_back({"% of limit", [&](Row row) -> std::string {
                          const std::optional<LimitShare> share = profile_.share_of_limit(row);
                          if (!share) return "--";
                          return fmt::format("{}{:.1f}%", share->is_memory_bound ? "mem " : "",
                                             100 * share->fraction);
                        }});
  }

  void add_modules() {
    columns_.push_back(
        {"Phase", [](Row row) { return std::string(row.phase ? to_string(*row.phase) : ""); }});
    add_left("Module", [&](Row row) { return printable(module_label(profile_, row.module)); });
  }

  template <class Text>
  [[nodiscard]] std::string line(const Text& text_of) const {
    std::string text;
    for (const Column& column : columns_) {
      text += column.is_left ? fmt::format("{:<{}}  ", text_of(column), column.width)
                             : fmt::format("{:>{}}  ", text_of(column), column.width);
    }
    return text + '\n';
  }

  const Profile& profile_;
  std::vector<Column> columns_;
  bool has_stacks_ = false;
};

}  // namespace

TextTable operator_cells(const Profile& profile) {
  return Layout(profile).cells(profile.rows.size());
}

std::string render_operator_table(const Profile& profile, std::size_t shown,
                                  std::optional<std::size_t> width) {
  const Layout layout(profile);
  if (width && layout.rule().size() > *width) {
    return layout.cells(shown)
        .fitted(width,
                {"CPU total %", "CPU time avg", "Input Types", "CPU Mem", "CPU total", "Total ",
                 "Phase", "Input Shapes", "Self CPU Mem", "# of Calls", "% of limit"})
        .render();
  }
  std::string text = layout.rule() + layout.heading() + layout.rule();
  for (Row row : std::span(profile.rows).first(shown)) text += layout.lines_of(row);
  return text + layout.rule();
}

}  // namespace userbench
