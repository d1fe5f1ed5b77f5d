#pragma once

#include <vector>

#include "models/spec/model_config.hpp"

namespace userbench {

/// Returns the config of a model without a YAML: an exported file, or one that the worker resolves
/// by name, such as "timm:vit_small_patch16_224" or "nets/mine.py:make". `inputs` are like
/// "8x3x224x224:float32", and the first size is the batch.
ModelConfig external_model_config(const Value& source, bool is_file,
                                  const std::vector<Value>& inputs);

}  // namespace userbench
