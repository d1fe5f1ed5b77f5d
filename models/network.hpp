#pragma once

#include <memory>
#include <vector>

#include "models/blocks.hpp"
#include "models/spec/model_config.hpp"

namespace userbench {

/// A built-in model. Its parameters have the names of the Python model that it mirrors.
class Network : public Container {
 public:
  /// A train step computes its loss from the first output.
  virtual std::vector<Tensor> run(torch::TensorList inputs) = 0;
};

using NetworkPtr = std::shared_ptr<Network>;

/// What a family builds a model from.
struct Blueprint : Parameters {
  std::vector<InputSpec> inputs;
  bool training = false;
};

/// Builds the network, with weights drawn from LibTorch's default generator.
NetworkPtr make_network(const ModelDefinition& definition, bool training);

/// A network that is these layers in order, with its convolutions redrawn.
NetworkPtr feed_forward(const std::vector<NamedLayer>& layers, Fan fan = Fan::kIn);

}  // namespace userbench
