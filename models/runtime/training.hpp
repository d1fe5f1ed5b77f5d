#pragma once

#include <torch/optim/optimizer.h>

#include <memory>
#include <string>

#include "models/spec/model_config.hpp"

namespace userbench {

std::unique_ptr<torch::optim::Optimizer> make_optimizer(
    const OptimizerSpec& spec, const std::vector<torch::Tensor>& parameters);

/// The tensors that the optimizer keeps from step to step.
std::vector<torch::Tensor> state_of(const torch::optim::Optimizer& optimizer);

/// A target that suits `output`, which is random unless the loss is "bce".
torch::Tensor make_target(const std::string& loss, const torch::Tensor& output);

torch::Tensor compute_loss(const std::string& loss, const torch::Tensor& output,
                           const torch::Tensor& target);

}  // namespace userbench
