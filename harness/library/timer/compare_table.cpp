#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <iostream>
#include <limits>

#include "base/sequences.hpp"
#include "base/text.hpp"
#include "library/timer/time_unit.hpp"
#include "userbench/measurement.hpp"

namespace userbench {
namespace {

constexpr std::string_view kColumnRule = "  |  ";

/// The escape codes for a time, given the best one beside it.
std::string_view color_of(double time, double best) {
  constexpr double kIndistinguishable = 100e-9;
  if (time <= best * 1.01 || time <= best + kIndistinguishable) return "\033[92m\033[1m";
  if (time <= best * 1.1) return "\033[34m\033[1m";
  if (time >= best * 5) return "\033[31m\033[1m";
  return time >= best * 2 ? "\033[2m\033[91m" : "";
}

int digits_before_point(double value) {
  return value > 0 ? static_cast<int>(std::ceil(std::log10(value))) : 0;
}

std::string row_name(const TaskSpec& task) {
  return printable(join(split(task.sub_label.empty() ? task.stmt : task.sub_label, '\n'), " \\n "));
}

std::size_t widest(const std::vector<std::string>& cells) {
  std::size_t width = 0;
  for (const std::string& cell : cells) width = std::max(width, display_width(cell));
  return width;
}

}  // namespace

/// The table of the measurements that share one label.
class Compare::Table {
 public:
  Table(const Compare& style, const std::vector<const Measurement*>& results) : style_(style) {
    double fastest = std::numeric_limits<double>::infinity();
    for (const Measurement* result : results) {
      place(*result);
      fastest = std::min(fastest, result->median());
    }
    unit_ = TimeUnit::of(fastest);
    std::ranges::stable_sort(
        rows_, {}, [](const Row& row) { return std::tie(row.task->num_threads, row.task->env); });
  }

  [[nodiscard]] std::string render() const {
    // The first line holds the headings.
    std::vector<std::string> lines = names();
    for (std::size_t column = 0; column < headings_.size(); ++column) append_column(lines, column);
    const std::size_t width = display_width(lines.front());
    for (std::string& line : lines) line.erase(line.find_last_not_of(' ') + 1);

    const std::string& label = rows_.front().task->label;
    std::string text =
        fmt::format("[{:-^{}}]\n{}\n", label.empty() ? "" : ' ' + printable(label) + ' ', width - 2,
                    lines.front());
    for (std::size_t row = 0; row < rows_.size(); ++row) {
      if (starts_group(row))
        text += fmt::format("{:-<{}}\n", fmt::format("{} threads: ", threads_of(row)), width);
      text += lines[row + 1] + '\n';
    }
    text += fmt::format("\nTimes are in {} ({}).\n", unit_.name, unit_.symbol);
    const bool has_marks = std::ranges::any_of(rows_, [&](const Row& row) {
      return std::ranges::any_of(row.cells,
                                 [&](const auto& cell) { return is_marked(*cell.second); });
    });
    return has_marks ? text + "(! N%) marks a wide spread: the IQR is N% of the median.\n" : text;
  }

 private:
  struct Row {
    const TaskSpec* task;
    /// The row's measurements, by column.
    std::map<std::size_t, const Measurement*> cells;
  };

  /// A result whose cell is taken, say by the same statement with another setup, gets a new row.
  void place(const Measurement& result) {
    const TaskSpec& task = result.task_spec;
    const auto column = static_cast<std::size_t>(std::ranges::find(headings_, task.description) -
                                                 headings_.begin());
    if (column == headings_.size()) headings_.push_back(task.description);
    const auto row = std::ranges::find_if(rows_, [&](const Row& known) {
      return known.task->num_threads == task.num_threads && known.task->env == task.env &&
             row_name(*known.task) == row_name(task) && !known.cells.contains(column);
    });
    (row == rows_.end() ? rows_.emplace_back(Row{&task}) : *row).cells[column] = &result;
  }

  [[nodiscard]] int threads_of(std::size_t row) const { return rows_[row].task->num_threads; }
  [[nodiscard]] bool starts_group(std::size_t row) const {
    return row == 0 || threads_of(row) != threads_of(row - 1);
  }
  [[nodiscard]] bool is_marked(const Measurement& result) const {
    return style_.highlights_ && !result.meets_confidence();
  }
  [[nodiscard]] const Measurement* at(std::size_t row, std::size_t column) const {
    const auto found = rows_[row].cells.find(column);
    return found == rows_[row].cells.end() ? nullptr : found->second;
  }

  [[nodiscard]] std::vector<std::string> names() const {
    const bool envs_differ = std::ranges::any_of(
        rows_, [&](const Row& row) { return row.task->env != rows_.front().task->env; });
    std::vector<std::string> lines(rows_.size() + 1);
    for (std::size_t row = 0; envs_differ && row < rows_.size(); ++row) {
      const std::string& env = rows_[row].task->env;
      if (!env.empty() && (starts_group(row) || env != rows_[row - 1].task->env))
        lines[row + 1] = '(' + printable(env) + ')';
    }
    const std::size_t env_width = widest(lines);
    for (std::size_t row = 0; row < rows_.size(); ++row) {
      lines[row + 1] =
          fmt::format("  {:{}}  {}", lines[row + 1], env_width, row_name(*rows_[row].task));
    }
    const std::size_t width = widest(lines);
    for (std::string& line : lines) line.append(width - display_width(line), ' ');
    return lines;
  }

  /// When trimming, a column has as many decimals as its least certain time.
  [[nodiscard]] int decimals_of(std::size_t column) const {
    if (!style_.trims_) return 1;
    int decimals = std::numeric_limits<int>::max();
    for (std::size_t row = 0; row < rows_.size(); ++row) {
      if (const Measurement* result = at(row, column)) {
        decimals = std::min(decimals, result->significant_figures() -
                                          digits_before_point(result->median() / unit_.seconds));
      }
    }
    return std::max(decimals, 0);
  }

  [[nodiscard]] double shown_value(const Measurement& result) const {
    const double value = result.median() / unit_.seconds;
    if (!style_.trims_) return value;
    const double step = std::pow(10.0, digits_before_point(value) - result.significant_figures());
    return std::nearbyint(value / step) * step;
  }

  /// The best median in the cell's row, or in its column among rows with as many threads.
  [[nodiscard]] double best_beside(std::size_t row, std::size_t column) const {
    double best = at(row, column)->median();
    for (std::size_t other = 0; other < rows_.size(); ++other) {
      for (const auto& [position, result] : rows_[other].cells) {
        if (style_.rowwise_ ? other == row
                            : position == column && threads_of(other) == threads_of(row))
          best = std::min(best, result->median());
      }
    }
    return best;
  }

  void append_column(std::vector<std::string>& lines, std::size_t column) const {
    const int decimals = decimals_of(column);
    std::vector<std::string> figures(rows_.size());
    std::vector<std::string> marks(rows_.size());
    for (std::size_t row = 0; row < rows_.size(); ++row) {
      const Measurement* result = at(row, column);
      if (result == nullptr) continue;
      figures[row] = fmt::format("{:.{}f}", shown_value(*result), decimals);
      if (is_marked(*result))
        marks[row] = fmt::format(" (! {:.0f}%)", 100 * result->iqr() / result->median());
    }
    const std::size_t figure_width = widest(figures);
    const std::size_t mark_width = widest(marks);
    const std::string heading = printable(headings_[column]);
    const std::size_t width = std::max(display_width(heading), figure_width + mark_width);
    lines.front() += fmt::format("{}{:^{}}", kColumnRule, heading, width);
    for (std::size_t row = 0; row < rows_.size(); ++row) {
      const std::string cell =
          fmt::format("{:>{}}{:{}}", figures[row], figure_width, marks[row], mark_width);
      const std::string_view color =
          style_.colors_ && !figures[row].empty()
              ? color_of(at(row, column)->median(), best_beside(row, column))
              : "";
      lines[row + 1] += fmt::format("{}{}{:^{}}{}", kColumnRule, color, cell, width,
                                    color.empty() ? "" : "\033[0m");
    }
  }

  const Compare& style_;
  TimeUnit unit_{};
  std::vector<std::string> headings_;
  std::vector<Row> rows_;
};

Compare::Compare(std::vector<Measurement> results) : results_(std::move(results)) {}

Compare& Compare::extend_results(const std::vector<Measurement>& results) {
  results_.insert(results_.end(), results.begin(), results.end());
  return *this;
}

Compare& Compare::trim_significant_figures() {
  trims_ = true;
  return *this;
}

Compare& Compare::highlight_warnings() {
  highlights_ = true;
  return *this;
}

Compare& Compare::colorize(bool rowwise) {
  colors_ = true;
  rowwise_ = rowwise;
  return *this;
}

std::string Compare::table() const {
  const std::vector<Measurement> merged = Measurement::merge(results_);
  std::vector<std::vector<const Measurement*>> groups;
  std::map<std::string, std::size_t> positions;
  for (const Measurement& result : merged) {
    if (result.raw_times.empty()) continue;
    const auto [position, is_new] = positions.emplace(result.task_spec.label, groups.size());
    (is_new ? groups.emplace_back() : groups[position->second]).push_back(&result);
  }
  return join(mapped(groups, [&](const auto& group) { return Table(*this, group).render(); }),
              "\n");
}

void Compare::print() const { std::cout << table() << std::flush; }

std::ostream& operator<<(std::ostream& stream, const Compare& compare) {
  return stream << compare.table();
}

}  // namespace userbench
