#pragma once

#include <cstdint>
#include <deque>
#include <limits>
#include <string>
#include <string_view>
#include <unordered_map>

namespace userbench {

using NameId = std::uint32_t;
inline constexpr NameId kNoId = std::numeric_limits<NameId>::max();

/// Stores each distinct name once. Ids count from 0, and the strings never move.
class NameTable {
 public:
  NameTable() = default;
  NameTable(NameTable&&) noexcept = default;
  NameTable& operator=(NameTable&&) noexcept = default;

  NameId intern(std::string_view name) {
    if (const auto known = ids_.find(name); known != ids_.end()) return known->second;
    const NameId id = size();
    ids_.emplace(names_.emplace_back(name), id);
    return id;
  }

  const std::string& operator[](NameId id) const { return names_[id]; }
  [[nodiscard]] NameId size() const { return static_cast<NameId>(names_.size()); }

 private:
  std::deque<std::string> names_;
  std::unordered_map<std::string_view, NameId> ids_;
};

}  // namespace userbench
