#pragma once

#include <set>
#include <string>
#include <string_view>

#include "base/json_fwd.hpp"

// A history reads thousands of summaries, so strict JSON goes through simdjson. Both functions
// accept all that parse_json() does, and throw as it does.
namespace userbench {

Json parse_result_text(const std::string& text, std::string_view source);

/// Returns the document without its cases' processes, and with no rows in their profiles. The cases
/// named in `whole_cases` are kept as they are.
Json parse_outline(const std::string& text, std::string_view source,
                   const std::set<std::string>& whole_cases = {});

}  // namespace userbench
