#include "trace/events/modules.hpp"

#include <algorithm>

#include "base/errors.hpp"

namespace userbench {

std::string ModuleInfo::name() const {
  return copies > 1 ? fmt::format("{} x{}", path, copies) : path;
}

std::string ModuleInfo::label() const {
  return path.empty() ? type : fmt::format("{} ({})", name(), type);
}

NameId Modules::add(std::string_view path, std::string_view type, int copies) {
  if (const NameId known = find(path); known != kNoId) return known;
  // Each path repeats its parent's, so deep nesting takes quadratic memory.
  constexpr std::size_t kLongestPath = 16'384;
  if (path.size() > kLongestPath) {
    throw InputError("modules are nested so deeply that a path has over {} characters, the limit",
                     kLongestPath);
  }
  NameId parent = kNoId;
  for (auto above = parent_path(path); above && parent == kNoId; above = parent_path(*above))
    parent = find(*above);
  ids_.emplace(path, size());
  all_.push_back({std::string(path), std::string(type), parent, copies});
  return size() - 1;
}

NameId Modules::add_child(NameId parent, std::string_view name, std::string_view type) {
  if (parent == kNoId || all_[parent].path.empty()) return add(name, type);
  return add(fmt::format("{}.{}", all_[parent].path, name), type);
}

NameId Modules::find(std::string_view path) const {
  const auto found = ids_.find(path);
  return found == ids_.end() ? kNoId : found->second;
}

bool Modules::is_within(NameId inner, NameId outer) const {
  while (inner != kNoId && inner != outer) inner = all_[inner].parent;
  return inner == outer;
}

std::vector<NameId> Modules::lineage(NameId id) const {
  std::vector<NameId> ids;
  for (; id != kNoId; id = all_[id].parent) ids.push_back(id);
  std::ranges::reverse(ids);
  return ids;
}

std::optional<std::string_view> parent_path(std::string_view path) {
  if (path.empty()) return std::nullopt;
  const std::size_t dot = path.rfind('.');
  return path.substr(0, dot == std::string_view::npos ? 0 : dot);
}

}  // namespace userbench
