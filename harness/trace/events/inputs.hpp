#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "trace/events/name_table.hpp"

namespace userbench {

/// An operator's argument, as Kineto describes it.
struct Argument {
  /// The sizes are empty unless the argument is a tensor.
  std::vector<std::int64_t> sizes;
  /// The type's name, such as "float", "long int" or "ScalarList".
  std::string type;
  /// The value, such as "1", "[2, 2]" or "False", if values were recorded.
  std::string value;

  auto operator<=>(const Argument&) const = default;
};

using Inputs = std::vector<Argument>;

/// Formats the sizes of the inputs, as in "[[8, 16], []]".
std::string shapes_of(const Inputs& inputs);

/// The dtypes of the tensors among the inputs, by PyTorch's names.
std::set<std::string> dtypes_of(const Inputs& inputs);

/// Stores each distinct list once.
class InputsTable {
 public:
  InputsTable() = default;
  InputsTable(InputsTable&&) noexcept = default;
  InputsTable& operator=(InputsTable&&) noexcept = default;

  NameId intern(const Inputs& inputs);
  const Inputs& operator[](NameId id) const { return *all_[id]; }
  [[nodiscard]] NameId size() const { return static_cast<NameId>(all_.size()); }

 private:
  std::map<Inputs, NameId> ids_;
  std::vector<const Inputs*> all_;
};

}  // namespace userbench
