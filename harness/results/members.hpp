#pragma once

#include "base/json.hpp"

namespace userbench {

/// Returns a member that may be absent, without the copy that Json::value() makes.
inline const Json& member_or_null(const Json& object, const char* key) {
  static const Json kNull;
  const auto found = object.find(key);
  return found == object.end() ? kNull : *found;
}

}  // namespace userbench
