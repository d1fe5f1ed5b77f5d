#pragma once

#include <set>
#include <string>
#include <string_view>

#include "base/json_fwd.hpp"

// A summary is mostly steps and profile rows, which a history of thousands of runs cannot afford to
// build. This goes through simdjson, and throws as parse_json() does.
namespace userbench {

/// Returns the document without its cases' processes, and with no rows in their profiles. The cases
/// named in `whole_cases` are kept as they are.
Json parse_outline(const std::string& text, std::string_view source,
                   const std::set<std::string>& whole_cases = {});

}  // namespace userbench
