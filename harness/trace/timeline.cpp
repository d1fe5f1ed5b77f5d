#include "trace/timeline.hpp"

namespace userbench {

NameId NameTable::intern(std::string_view name) {
  if (const auto known = ids_.find(name); known != ids_.end()) return known->second;
  const NameId id = size();
  ids_.emplace(names_.emplace_back(name), id);
  return id;
}

}  // namespace userbench
