#pragma once

#include <string>

#include "models/spec/model_config.hpp"

namespace userbench {

/// The JSON text that the worker is sent, and whose hash is the case's `workload`. It holds only
/// what the test uses. A key added later must be left out at its default, or every hash would
/// change.
std::string serialize_definition(const ModelDefinition& definition, bool for_training);
ModelDefinition parse_definition(const std::string& text);

}  // namespace userbench
