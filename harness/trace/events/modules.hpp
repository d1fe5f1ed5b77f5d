#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "trace/events/name_table.hpp"

namespace userbench {

struct ModuleInfo {
  /// As named_modules spells it; empty for the model itself.
  std::string path;
  std::string type;
  NameId parent = kNoId;

  /// "layer1.0.conv1 (Conv2d)", or just the type for the model itself.
  [[nodiscard]] std::string label() const;
};

/// The instances of a model, each after its parent.
class Modules {
 public:
  /// A path that is already there keeps its id. The parent is the nearest one added before.
  NameId add(std::string_view path, std::string_view type);
  NameId add_child(NameId parent, std::string_view name, std::string_view type);

  [[nodiscard]] NameId find(std::string_view path) const;
  /// Whether `inner` is `outer` or lies below it.
  [[nodiscard]] bool is_within(NameId inner, NameId outer) const;
  /// From the outermost module down to `id`; empty for kNoId.
  [[nodiscard]] std::vector<NameId> lineage(NameId id) const;

  const ModuleInfo& operator[](NameId id) const { return all_[id]; }
  [[nodiscard]] NameId size() const { return static_cast<NameId>(all_.size()); }
  [[nodiscard]] auto begin() const { return all_.begin(); }
  [[nodiscard]] auto end() const { return all_.end(); }

 private:
  std::vector<ModuleInfo> all_;
  std::map<std::string, NameId, std::less<>> ids_;
};

/// Without its last name; the model itself has none.
std::optional<std::string_view> parent_path(std::string_view path);

}  // namespace userbench
