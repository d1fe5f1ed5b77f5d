#include "present/comparison/text.hpp"

#include "base/escaping.hpp"
#include "base/text.hpp"
#include "base/text_table.hpp"
#include "os/console.hpp"
#include "present/comparison/wording.hpp"

namespace userbench {
namespace {

/// Columns from `first_figure` to `last_figure` are right-aligned.
template <class Headings>
TextTable table_of(const Headings& headings, std::size_t first_figure, std::size_t last_figure) {
  std::vector<TextTable::Column> columns;
  for (const char* heading : headings) {
    const bool is_figure = columns.size() >= first_figure && columns.size() <= last_figure;
    columns.push_back({heading, is_figure ? TextTable::Align::kRight : TextTable::Align::kLeft});
  }
  return TextTable(std::move(columns));
}

std::string markdown_rows(const Comparison& comparison, bool pressing) {
  std::vector<const ComparisonRow*> rows;
  for (const ComparisonRow& row : comparison.rows)
    if ((row.verdict != Verdict::kUnchanged) == pressing) rows.push_back(&row);
  // The worst come first, as the end of a long text may be cut off.
  std::ranges::stable_sort(rows, std::greater{}, [](const ComparisonRow* row) {
    return std::pair(row->counts(), row->verdict);
  });
  std::string text;
  for (const ComparisonRow* row : rows) {
    std::vector<std::string> cells = row_cells(*row);
    cells[0] = markdown_code(cells[0]);
    for (const std::size_t with_unit : {1U, 2U})
      cells[with_unit] = markdown_figure(cells[with_unit]);
    text += markdown_row(cells);
  }
  return text.empty() ? ""
                      : '\n' + markdown_heading({kRowHeadings.begin(), kRowHeadings.end()}) + text;
}

/// A comment on GitHub holds 65,536 characters, and a workflow may add a few of its own.
std::string fit_for_a_comment(const std::string& text) {
  constexpr std::size_t kLongest = 60'000;
  if (text.size() <= kLongest) return text;
  const std::string kept = text.substr(0, text.rfind('\n', kLongest) + 1);
  return fmt::format("{}{}\nThis is cut to fit a comment. The JSON has the other {} lines.\n", kept,
                     kept.find("\n<details>") == std::string::npos ? "" : "\n</details>\n",
                     std::ranges::count(text.substr(kept.size()), '\n'));
}

bool are_functions(const std::vector<Cause>& causes) {
  return !causes.empty() && causes.front().delta_instructions;
}

/// The causes of a change in instructions are functions, and have columns of their own.
std::vector<std::string> cells_of(const Cause& cause) {
  return cause.delta_instructions ? function_cells(cause) : cause_cells(cause);
}

/// Returns a warning if the causes add up to far more than the change that was timed.
std::string_view doubt_about(const std::vector<Cause>& causes) {
  constexpr double kLargestExcess = 0.5;
  double change_ms = 0;
  for (const Cause& cause : causes) change_ms += cause.delta_ms;
  if (change_ms == 0 || -causes.back().delta_ms / change_ms <= kLargestExcess) return "";
  return "\nThese add up to far more than the change, so a stall in a profiled step may have "
         "inflated one. 'userbench ab' names causes from many profiles.\n";
}

}  // namespace

TextTable causes_table(const std::vector<Cause>& causes) {
  TextTable table =
      are_functions(causes) ? table_of(kFunctionHeadings, 0, 1) : table_of(kCauseHeadings, 1, 2);
  for (const Cause& cause : causes) table.add_row(cells_of(cause));
  return table;
}

std::string render_causes(const std::vector<Cause>& causes, std::size_t indent) {
  std::optional<std::size_t> width = terminal_width();
  if (width > indent) *width -= indent;
  return causes_table(causes)
      .fitted(width, {"Mostly with inputs", "Calls"})
      .render()
      .append(doubt_about(causes));
}

std::string render_causes_markdown(const std::vector<Cause>& causes) {
  const bool functions = are_functions(causes);
  std::string text = functions
                         ? markdown_heading({kFunctionHeadings.begin(), kFunctionHeadings.end()})
                         : markdown_heading({kCauseHeadings.begin(), kCauseHeadings.end()});
  for (const Cause& cause : causes) {
    std::vector<std::string> cells = cells_of(cause);
    for (const std::size_t with_name : functions ? std::vector{2U} : std::vector{0U, 3U, 4U})
      cells[with_name] = markdown_code(cells[with_name]);
    text += markdown_row(cells);
  }
  return text.append(doubt_about(causes));
}

std::string render_comparison(const Comparison& comparison) {
  std::string text = printable(describe_side("Control", comparison.control)) + '\n' +
                     printable(describe_side("Treatment", comparison.treatment)) + '\n';
  if (!comparison.differences.empty()) text += "\nThe set-up differs:\n";
  for (const Difference& difference : comparison.differences)
    text += "  " + printable(describe_difference(difference)) + '\n';

  TextTable table = table_of(kRowHeadings, 1, 4);
  for (const ComparisonRow& row : comparison.rows) table.add_row(row_cells(row));
  text += '\n' + table.fitted(terminal_width(), {"Basis", "Control", "Treatment"}).render();

  for (const ComparisonRow& row : comparison.rows) {
    if (row.causes.empty()) continue;
    text += fmt::format("\nWhy {} changed:\n{}", printable(row.metric), render_causes(row.causes));
  }

  std::string notes;
  for (const RowNote& note : row_notes(comparison))
    notes += printable(fmt::format("{}: {}", note.subject, note.text)) + '\n';
  for (const std::string& note : comparison.notes) notes += printable(note) + '\n';
  if (!notes.empty()) text += '\n' + notes;
  return text + fmt::format("\nVerdict: {} ({})\n", to_string(comparison.verdict()),
                            describe_totals(comparison));
}

std::string render_comparison_markdown(const Comparison& comparison) {
  std::string text = fmt::format("### userbench\n\n- {}\n- {}\n",
                                 markdown_code(describe_side("Control", comparison.control)),
                                 markdown_code(describe_side("Treatment", comparison.treatment)));
  text += fmt::format("\n**Verdict: {}** ({})\n", to_string(comparison.verdict()),
                      describe_totals(comparison));
  text += markdown_rows(comparison, true);
  if (!comparison.differences.empty()) text += "\nThe set-up differs:\n\n";
  for (const Difference& difference : comparison.differences)
    text += "- " + markdown_code(describe_difference(difference)) + '\n';

  for (const ComparisonRow& row : comparison.rows) {
    if (row.causes.empty()) continue;
    text += fmt::format("\nWhy {} changed:\n\n{}", markdown_code(row.metric),
                        render_causes_markdown(row.causes));
  }
  // A note may quote a model's error or name.
  std::string notes;
  for (const RowNote& note : row_notes(comparison))
    notes += "- " + markdown_code(fmt::format("{}: {}", note.subject, note.text)) + '\n';
  for (const std::string& note : comparison.notes) notes += "- " + markdown_code(note) + '\n';
  if (!notes.empty()) text += '\n' + notes;
  if (const std::string unchanged = markdown_rows(comparison, false); !unchanged.empty())
    text += fmt::format("\n<details><summary>Unchanged</summary>\n{}\n</details>\n", unchanged);
  return fit_for_a_comment(text);
}

}  // namespace userbench
