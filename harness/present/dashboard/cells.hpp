#pragma once

#include <cmath>

#include "base/json.hpp"
#include "base/sequences.hpp"
#include "base/text_table.hpp"

// The page computes no figure. It lays out the cells that the terminal prints.
namespace userbench {

/// Returns the page's `Cells`, or null for a table without rows.
inline Json cells_json(const TextTable& whole) {
  const TextTable table = whole.trimmed();
  if (table.rows().empty()) return nullptr;
  const auto holds_text = [](const TextTable::Column& column) {
    return column.align == TextTable::Align::kLeft;
  };
  return {{"headings", mapped(table.columns(), &TextTable::Column::heading)},
          {"texts", mapped(table.columns(), holds_text)},
          {"rows", table.rows()}};
}

/// Six digits are more than a chart shows, and a third of the text.
inline double rounded_for_chart(double value) {
  const double scale = std::pow(10, 5 - std::floor(std::log10(value)));
  return std::isfinite(scale) && scale >= 1 ? std::round(value * scale) / scale : value;
}

}  // namespace userbench
