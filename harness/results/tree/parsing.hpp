#pragma once

#include <set>
#include <string>
#include <string_view>

#include "base/json_fwd.hpp"

// A history reads thousands of summaries, so strict JSON goes through simdjson. These functions
// accept all that parse_json() does, and throw as it does.
namespace userbench {

Json parse_result_text(const std::string& text, std::string_view source);

/// Returns the document with no rows in its cases' profiles.
Json parse_without_profiles(const std::string& text, std::string_view source);

/// Leaves out the cases' processes as well. The cases named in `whole_cases` are kept as they are.
Json parse_outline(const std::string& text, std::string_view source,
                   const std::set<std::string>& whole_cases = {});

}  // namespace userbench
