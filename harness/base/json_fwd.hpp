#pragma once

#include <nlohmann/json_fwd.hpp>

namespace userbench {

/// Keeps keys in the order written, so that documents read from the general to the detail.
using Json = nlohmann::ordered_json;

}  // namespace userbench
