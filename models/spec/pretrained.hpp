#pragma once

#include "models/spec/model_config.hpp"

// A Hugging Face folder holds a config.json and safetensors.
namespace userbench {

/// Returns the `model_type` of the folder's config. Throws an InputError if it has none.
std::string pretrained_architecture(const Value& folder);

/// Gives a built-in model the sizes of the folder's config. Throws an InputError if it cannot be
/// that model.
void adopt_pretrained_sizes(ModelDefinition& model, const Value& folder);

}  // namespace userbench
