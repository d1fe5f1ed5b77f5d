#pragma once

#include <string_view>

#include "base/json_fwd.hpp"

namespace userbench {

/// As parse_json(), but it also refuses a count that is too large to be one, which the JSON library
/// would cast without a check.
Json parse_message(std::string_view line, std::string_view source);

}  // namespace userbench
