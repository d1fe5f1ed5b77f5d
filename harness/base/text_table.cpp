#include "base/text_table.hpp"

#include <algorithm>
#include <utility>

#include "base/text.hpp"

namespace userbench {
namespace {

/// Both ends of a name tell it from its neighbours, so the middle goes.
std::string shortened(const std::string& text, std::size_t width) {
  constexpr std::string_view kGap = "...";
  const std::size_t whole = display_width(text);
  if (whole <= width) return text;
  if (width <= kGap.size()) return "";
  const std::size_t end = (width - kGap.size()) / 2;
  return std::string(truncate_to_width(text, width - kGap.size() - end)).append(kGap) +
         text.substr(truncate_to_width(text, whole - end).size());
}

/// A column of no width is left out.
std::size_t line_width(const std::vector<std::size_t>& widths) {
  std::size_t all = 0;
  for (const std::size_t own : widths) all += own == 0 ? 0 : own + 2;
  return all - std::min<std::size_t>(all, 2);
}

void narrow_texts(std::vector<std::size_t>& widths, const std::vector<TextTable::Column>& columns,
                  std::size_t most) {
  for (std::size_t index = 0; index < widths.size(); ++index)
    if (columns[index].align == TextTable::Align::kLeft)
      widths[index] = std::min(widths[index], most);
}

}  // namespace

TextTable::TextTable(std::vector<Column> columns) : columns_(std::move(columns)) {}

void TextTable::add_row(std::vector<std::string> cells) {
  cells.resize(columns_.size());
  for (std::string& cell : cells) cell = printable(cell);
  rows_.push_back(std::move(cells));
}

TextTable TextTable::trimmed() const {
  TextTable kept({});
  kept.rows_.resize(rows_.size());
  for (std::size_t index = 0; index < columns_.size(); ++index) {
    if (std::ranges::all_of(rows_, [&](const auto& row) { return row[index].empty(); })) continue;
    kept.columns_.push_back(columns_[index]);
    for (std::size_t row = 0; row < rows_.size(); ++row)
      kept.rows_[row].push_back(rows_[row][index]);
  }
  return kept;
}

std::size_t TextTable::width_of(std::size_t column) const {
  std::size_t width = 0;
  for (const auto& row : rows_) width = std::max(width, display_width(row[column]));
  return width == 0 ? 0 : std::max(width, display_width(columns_[column].heading));
}

TextTable TextTable::fitted(std::optional<std::size_t> width,
                            const std::vector<std::string>& spare) const {
  constexpr std::size_t kComfortable = 32;
  constexpr std::size_t kNarrowest = 12;
  TextTable table = trimmed();
  if (!width) return table;
  std::vector<std::size_t> widths(table.columns_.size());
  for (std::size_t index = 0; index < widths.size(); ++index) widths[index] = table.width_of(index);
  const auto narrow_texts_to = [&](std::size_t least) {
    for (std::size_t most = *width; most >= least && line_width(widths) > *width; --most)
      narrow_texts(widths, table.columns_, most);
  };
  narrow_texts_to(kComfortable);
  for (const std::string& heading : spare) {
    for (std::size_t index = 0; index < widths.size(); ++index)
      if (table.columns_[index].heading.starts_with(heading) && line_width(widths) > *width)
        widths[index] = 0;
  }
  narrow_texts_to(kNarrowest);
  for (std::size_t index = 0; index < widths.size(); ++index) {
    table.columns_[index].heading = shortened(table.columns_[index].heading, widths[index]);
    for (auto& row : table.rows_) row[index] = shortened(row[index], widths[index]);
  }
  return table;
}

std::string TextTable::render() const {
  std::vector<std::string> lines(rows_.size() + 1);
  for (std::size_t index = 0; index < columns_.size(); ++index) {
    const Column& column = columns_[index];
    const std::size_t width = width_of(index);
    if (width == 0) continue;
    for (std::size_t line = 0; line < lines.size(); ++line) {
      const std::string& cell = line == 0 ? column.heading : rows_[line - 1][index];
      const std::string padding(width - display_width(cell), ' ');
      lines[line] += column.align == Align::kLeft ? cell + padding : padding + cell;
      lines[line] += "  ";
    }
  }
  std::string text;
  for (const std::string& line : lines)
    text += line.substr(0, line.find_last_not_of(' ') + 1) + '\n';
  return text;
}

}  // namespace userbench
