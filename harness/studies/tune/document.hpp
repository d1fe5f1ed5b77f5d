#pragma once

#include <string>

#include "base/json_fwd.hpp"
#include "studies/tune/tuning.hpp"

namespace userbench {

std::string tuning_document(const Tuning& tuning);

bool is_tuning(const Json& document);
/// Throws an InputError that names `source`.
Tuning parse_tuning(const Json& document, const std::string& source);

}  // namespace userbench
