#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "trace/events/name_table.hpp"

namespace userbench {

struct ModuleInfo {
  /// The path as named_modules() gives it; empty for the model itself.
  std::string path;
  std::string type;
  NameId parent = kNoId;
  /// How many modules it stands for, once repeated blocks are rolled up.
  int copies = 1;

  /// Returns its path, and the number of copies if it has several, as in "h.*.attn x12".
  [[nodiscard]] std::string name() const;
  /// Returns a label such as "layer1.0.conv1 (Conv2d)", or just the type for the model itself.
  [[nodiscard]] std::string label() const;
};

/// The module instances of a model. Each comes after its parent.
class Modules {
 public:
  /// A known path keeps its id. A new path's parent is its nearest ancestor added so far.
  NameId add(std::string_view path, std::string_view type, int copies = 1);
  NameId add_child(NameId parent, std::string_view name, std::string_view type);

  [[nodiscard]] NameId find(std::string_view path) const;
  /// Whether `inner` is `outer` or lies below it.
  [[nodiscard]] bool is_within(NameId inner, NameId outer) const;
  /// The modules from the outermost down to `id`; empty for kNoId.
  [[nodiscard]] std::vector<NameId> lineage(NameId id) const;

  const ModuleInfo& operator[](NameId id) const { return all_[id]; }
  [[nodiscard]] NameId size() const { return static_cast<NameId>(all_.size()); }
  [[nodiscard]] auto begin() const { return all_.begin(); }
  [[nodiscard]] auto end() const { return all_.end(); }

 private:
  std::vector<ModuleInfo> all_;
  std::map<std::string, NameId, std::less<>> ids_;
};

/// Returns `path` without its last name, or nothing for the model itself.
std::optional<std::string_view> parent_path(std::string_view path);

}  // namespace userbench
