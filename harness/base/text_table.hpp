#pragma once

#include <cstdint>
#include <optional>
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
  /// Returns the table within a width, if one is given. It shortens long texts, and then leaves out
  /// the columns whose headings start as in `spare`, in that order.
  [[nodiscard]] TextTable fitted(std::optional<std::size_t> width,
                                 const std::vector<std::string>& spare = {}) const;
  [[nodiscard]] const std::vector<Column>& columns() const { return columns_; }
  [[nodiscard]] const std::vector<std::vector<std::string>>& rows() const { return rows_; }

 private:
  [[nodiscard]] std::size_t width_of(std::size_t column) const;

  std::vector<Column> columns_;
  std::vector<std::vector<std::string>> rows_;
};

}  // namespace userbench
