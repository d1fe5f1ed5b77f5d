#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace userbench {

/// Aligned columns for a terminal. A column whose cells are all empty is left out.
class TextTable {
 public:
  enum class Align : std::uint8_t { kLeft, kRight };

  struct Column {
    std::string heading;
    Align align = Align::kRight;
  };

  explicit TextTable(std::vector<Column> columns);

  /// Missing trailing cells are empty.
  void add_row(std::vector<std::string> cells);
  [[nodiscard]] std::string render() const;

  /// Returns the table as it is shown, without its empty columns.
  [[nodiscard]] TextTable trimmed() const;
  [[nodiscard]] const std::vector<Column>& columns() const { return columns_; }
  [[nodiscard]] const std::vector<std::vector<std::string>>& rows() const { return rows_; }

 private:
  std::vector<Column> columns_;
  std::vector<std::vector<std::string>> rows_;
};

}  // namespace userbench
