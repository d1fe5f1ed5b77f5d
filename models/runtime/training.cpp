#include "models/runtime/training.hpp"

#include <torch/optim/adam.h>
#include <torch/optim/adamw.h>
#include <torch/optim/rmsprop.h>
#include <torch/optim/sgd.h>

namespace userbench {
namespace {

/// With the classes second. A sequence's come last, and its tokens join the batch.
torch::Tensor as_scores(const torch::Tensor& output) {
  return output.dim() == 3 ? output.flatten(0, 1) : output;
}

}  // namespace

std::unique_ptr<torch::optim::Optimizer> make_optimizer(
    const OptimizerSpec& spec, const std::vector<torch::Tensor>& parameters) {
  namespace optim = torch::optim;
  const std::tuple betas{spec.betas[0], spec.betas[1]};
  if (spec.name == "adam") {
    return std::make_unique<optim::Adam>(
        parameters, optim::AdamOptions(spec.lr).betas(betas).weight_decay(spec.weight_decay));
  }
  if (spec.name == "adamw") {
    return std::make_unique<optim::AdamW>(
        parameters, optim::AdamWOptions(spec.lr).betas(betas).weight_decay(spec.weight_decay));
  }
  if (spec.name == "rmsprop") {
    return std::make_unique<optim::RMSprop>(
        parameters,
        optim::RMSpropOptions(spec.lr).momentum(spec.momentum).weight_decay(spec.weight_decay));
  }
  return std::make_unique<optim::SGD>(
      parameters,
      optim::SGDOptions(spec.lr).momentum(spec.momentum).weight_decay(spec.weight_decay));
}

torch::Tensor make_target(const std::string& loss, const torch::Tensor& output) {
  if (loss == "bce") return torch::ones_like(output);
  if (loss == "mse") return torch::rand_like(output);
  TORCH_CHECK(output.dim() >= 2 && as_scores(output).size(1) > 1,
              "cross_entropy needs an output with several classes, and this one has the shape ",
              output.sizes(), "; set 'train: {loss: mse}' in the model's YAML");
  std::vector<std::int64_t> shape = as_scores(output).sizes().vec();
  const std::int64_t classes = shape[1];
  shape.erase(shape.begin() + 1);
  return torch::randint(classes, shape, torch::kLong);
}

torch::Tensor compute_loss(const std::string& loss, const torch::Tensor& output,
                           const torch::Tensor& target) {
  if (loss == "bce") return torch::binary_cross_entropy(output, target);
  if (loss == "mse") return torch::mse_loss(output, target);
  return torch::cross_entropy_loss(as_scores(output), target);
}

}  // namespace userbench
