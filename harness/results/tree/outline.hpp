#pragma once

#include <string>
#include <string_view>

#include "base/json_fwd.hpp"

// A summary is mostly steps and profile rows, which a history of thousands of runs cannot afford to
// build. These go through simdjson, and throw as parse_json() does.
namespace userbench {

/// Returns the document without its cases' processes, and with no rows in their profiles. The case
/// called `whole_case` is kept as it is.
Json parse_outline(const std::string& text, std::string_view source,
                   std::string_view whole_case = {});

/// Returns a summary's `cases` as one line of JSON.
std::string cases_text(const std::string& text, std::string_view source);

}  // namespace userbench
