#include "base/text_table.hpp"

#include <algorithm>
#include <utility>

#include "base/text.hpp"

namespace userbench {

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

std::string TextTable::render() const {
  std::vector<std::string> lines(rows_.size() + 1);
  for (std::size_t index = 0; index < columns_.size(); ++index) {
    const Column& column = columns_[index];
    std::size_t width = 0;
    for (const auto& row : rows_) width = std::max(width, display_width(row[index]));
    if (width == 0) continue;
    width = std::max(width, display_width(column.heading));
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
