#pragma once

#include <string>

#include "models/spec/model_config.hpp"

namespace userbench {

/// The JSON text that the worker is sent. It holds only
/// what the test uses. A key added later must be left out at its default, or every hash would
/// change.
std::string serialize_definition(const ModelDefinition& definition, bool for_training);

/// A case's `workload`: the hash of that text, with each file's content in place of its path.
std::string workload_hash(ModelDefinition definition, bool for_training);

ModelDefinition parse_definition(const std::string& text);

}  // namespace userbench
