#pragma once

#include <string>

#include "base/json_fwd.hpp"
#include "compare/comparison.hpp"

namespace userbench {

std::string comparison_document(const Comparison& comparison);

bool is_comparison(const Json& document);
/// Throws an InputError that names `source`.
Comparison parse_comparison(const Json& document, const std::string& source);

}  // namespace userbench
