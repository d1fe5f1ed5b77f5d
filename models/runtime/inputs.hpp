#pragma once

#include <torch/types.h>

#include <vector>

#include "models/spec/model_config.hpp"

namespace userbench {

/// One batch, drawn from LibTorch's default generator.
std::vector<torch::Tensor> make_inputs(const std::vector<InputSpec>& specs,
                                       std::int64_t batch_size);

}  // namespace userbench
