#pragma once

#include "models/spec/model_config.hpp"

// Another engine needs these safetensors files to compute what this one would.
namespace userbench {

/// Writes the seeded weights under their names in PyTorch.
void save_built_in_weights(const ModelDefinition& definition, const fs::path& file);

/// Writes the arguments' tensors, each under its keyword, its key or its position.
void save_inputs(const std::vector<InputSpec>& inputs, std::int64_t batch_size,
                 const fs::path& file);

}  // namespace userbench
