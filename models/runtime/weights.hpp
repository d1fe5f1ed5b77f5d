#pragma once

#include <string>

#include "library/tensors/named_tensors.hpp"

namespace userbench {

/// Whether the path is a safetensors file, or a Hugging Face folder of them.
bool are_safetensors(const std::string& path);

/// Fills every one of the weights from a file of torch.save, or from safetensors. Saved tensors
/// that the model lacks, such as a tied weight under its second name, are passed over.
void load_weights(const NamedTensors& weights, const std::string& path);

}  // namespace userbench
