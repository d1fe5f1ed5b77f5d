#include "compare/render.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.hpp"
#include "base/text_table.hpp"
#include "compare/wording.hpp"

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

/// Nothing in a code span is markup, a link or a mention.
std::string code(const std::string& text) {
  std::string inner = printable(text);
  std::ranges::replace(inner, '`', '\'');
  return inner.empty() ? "" : '`' + inner + '`';
}

std::string markdown_row(const std::vector<std::string>& cells) {
  std::string line = "|";
  for (const std::string& cell : cells) {
    line += ' ';
    for (const char c : cell) line += c == '|' ? std::string("\\|") : std::string(1, c);
    line += " |";
  }
  return line + '\n';
}

template <class Headings>
std::string markdown_heading(const Headings& headings) {
  return markdown_row({headings.begin(), headings.end()}) +
         markdown_row(std::vector<std::string>(headings.size(), "---"));
}

std::string markdown_rows(const Comparison& comparison, bool pressing) {
  std::string text;
  for (const ComparisonRow& row : comparison.rows) {
    if ((row.verdict != Verdict::kUnchanged) != pressing) continue;
    std::vector<std::string> cells = row_cells(row);
    cells[0] = code(cells[0]);
    for (const std::size_t with_unit : {1U, 2U}) {
      if (cells[with_unit].find_first_of("<[*_`@#\\&:") != std::string::npos)
        cells[with_unit] = code(cells[with_unit]);
    }
    text += markdown_row(cells);
  }
  return text.empty() ? "" : '\n' + markdown_heading(kRowHeadings) + text;
}

}  // namespace

std::string render_comparison(const Comparison& comparison) {
  std::string text = printable(describe_side("Control", comparison.control)) + '\n' +
                     printable(describe_side("Treatment", comparison.treatment)) + '\n';
  if (!comparison.differences.empty()) text += "\nThe set-up differs:\n";
  for (const Difference& difference : comparison.differences)
    text += "  " + printable(describe_difference(difference)) + '\n';

  TextTable table = table_of(kRowHeadings, 1, 4);
  for (const ComparisonRow& row : comparison.rows) table.add_row(row_cells(row));
  text += '\n' + table.render();

  for (const ComparisonRow& row : comparison.rows) {
    if (row.causes.empty()) continue;
    TextTable causes = table_of(kCauseHeadings, 1, 2);
    for (const Cause& cause : row.causes) causes.add_row(cause_cells(cause));
    text += fmt::format("\nWhy {} changed:\n{}", printable(row.metric), causes.render());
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
                                 code(describe_side("Control", comparison.control)),
                                 code(describe_side("Treatment", comparison.treatment)));
  if (!comparison.differences.empty()) text += "\nThe set-up differs:\n\n";
  for (const Difference& difference : comparison.differences)
    text += "- " + code(describe_difference(difference)) + '\n';
  text += fmt::format("\n**Verdict: {}** ({})\n", to_string(comparison.verdict()),
                      describe_totals(comparison));
  text += markdown_rows(comparison, true);

  for (const ComparisonRow& row : comparison.rows) {
    if (row.causes.empty()) continue;
    text +=
        fmt::format("\nWhy {} changed:\n\n{}", code(row.metric), markdown_heading(kCauseHeadings));
    for (const Cause& cause : row.causes) {
      const std::vector<std::string> cells = cause_cells(cause);
      text += markdown_row({code(cells[0]), cells[1], cells[2], code(cells[3]), code(cells[4])});
    }
  }
  if (const std::string unchanged = markdown_rows(comparison, false); !unchanged.empty()) {
    text += fmt::format("\n<details><summary>Unchanged</summary>\n{}\n</details>\n", unchanged);
  }
  // A note may quote a model's error or name.
  std::string notes;
  for (const RowNote& note : row_notes(comparison))
    notes += "- " + code(fmt::format("{}: {}", note.subject, note.text)) + '\n';
  for (const std::string& note : comparison.notes) notes += "- " + code(note) + '\n';
  return notes.empty() ? text : text + '\n' + notes;
}

}  // namespace userbench
