#pragma once

#include <torch/nn/module.h>

#include <memory>

#include "models/spec/model_config.hpp"

namespace userbench {

/// A built-in model.
class Network : public torch::nn::Module {
 public:
  virtual torch::Tensor run(torch::TensorList inputs) = 0;
};

/// Draws its weights from LibTorch's default generator.
std::shared_ptr<Network> make_network(const ModelDefinition& definition);

}  // namespace userbench
