#pragma once

#include <string>

#include "analysis/compare/comparison.hpp"
#include "base/json_fwd.hpp"

namespace userbench {

std::string comparison_document(const Comparison& comparison);

Json differences_json(const std::vector<Difference>& differences);
Json causes_json(const std::vector<Cause>& causes);

bool is_comparison(const Json& document);
/// Throws an InputError that names `source`.
Comparison parse_comparison(const Json& document, const std::string& source);

}  // namespace userbench
