#include "models/runtime/training.hpp"

#include <torch/optim/adam.h>
#include <torch/optim/rmsprop.h>
#include <torch/optim/sgd.h>

#include <cmath>

namespace userbench {
namespace {

/// Puts the classes in dimension 1. A sequence has them last, so its tokens join the batch.
torch::Tensor as_scores(const torch::Tensor& output) {
  return output.dim() == 3 ? output.flatten(0, 1) : output;
}

/// One number has no classes, so under the default loss it is the loss that the model returns.
bool is_own_loss(const std::string& loss, const torch::Tensor& output) {
  return output.dim() == 0 && loss == TrainSpec{}.loss;
}

/// Adam and AdamW with Python's operators. LibTorch's versions make one more pass over the weights.
class Adam : public torch::optim::Optimizer {
 public:
  Adam(const std::vector<torch::Tensor>& parameters, OptimizerSpec spec)
      : Optimizer(parameters, std::make_unique<torch::optim::AdamOptions>()),
        spec_(std::move(spec)),
        moments_(parameters.size()) {}

  torch::Tensor step(LossClosure /*closure*/) override {
    const torch::NoGradGuard no_grad;
    const std::vector<torch::Tensor>& parameters = param_groups().front().params();
    for (std::size_t i = 0; i < parameters.size(); ++i)
      if (parameters[i].grad().defined()) update(parameters[i], moments_[i]);
    return {};
  }

  [[nodiscard]] std::vector<torch::Tensor> moments() const {
    std::vector<torch::Tensor> all;
    for (const Moments& each : moments_) all.insert(all.end(), {each.mean, each.square});
    return all;
  }

 private:
  struct Moments {
    torch::Tensor mean;
    torch::Tensor square;
    int steps = 0;
  };

  void update(const torch::Tensor& parameter, Moments& moments) const {
    constexpr double kEpsilon = 1e-8;
    const auto [beta1, beta2] = spec_.betas;
    if (moments.steps++ == 0) {
      moments.mean = torch::zeros_like(parameter);
      moments.square = torch::zeros_like(parameter);
    }
    torch::Tensor gradient = parameter.grad();
    TORCH_CHECK(!gradient.is_sparse(), spec_.name, " does not take sparse gradients; use sgd");
    if (spec_.weight_decay != 0 && spec_.name == "adamw") {
      parameter.mul_(1 - (spec_.lr * spec_.weight_decay));
    } else if (spec_.weight_decay != 0) {
      gradient = gradient.add(parameter, spec_.weight_decay);
    }
    moments.mean.lerp_(gradient, 1 - beta1);
    moments.square.mul_(beta2).addcmul_(gradient, gradient, 1 - beta2);
    const torch::Tensor scale =
        moments.square.sqrt() / std::sqrt(1 - std::pow(beta2, moments.steps));
    parameter.addcdiv_(moments.mean, scale.add_(kEpsilon),
                       -spec_.lr / (1 - std::pow(beta1, moments.steps)));
  }

  OptimizerSpec spec_;
  std::vector<Moments> moments_;
};

}  // namespace

std::unique_ptr<torch::optim::Optimizer> make_optimizer(
    const OptimizerSpec& spec, const std::vector<torch::Tensor>& parameters) {
  namespace optim = torch::optim;
  if (spec.name.starts_with("adam")) return std::make_unique<Adam>(parameters, spec);
  if (spec.name == "rmsprop") {
    return std::make_unique<optim::RMSprop>(
        parameters,
        optim::RMSpropOptions(spec.lr).momentum(spec.momentum).weight_decay(spec.weight_decay));
  }
  return std::make_unique<optim::SGD>(
      parameters,
      optim::SGDOptions(spec.lr).momentum(spec.momentum).weight_decay(spec.weight_decay));
}

std::vector<torch::Tensor> state_of(const torch::optim::Optimizer& optimizer) {
  if (const auto* adam = dynamic_cast<const Adam*>(&optimizer)) return adam->moments();
  std::vector<torch::Tensor> all;
  for (const auto& [parameter, state] : optimizer.state()) {
    if (const auto* sgd = dynamic_cast<const torch::optim::SGDParamState*>(state.get()))
      all.push_back(sgd->momentum_buffer());
    if (const auto* rms = dynamic_cast<const torch::optim::RMSpropParamState*>(state.get()))
      all.insert(all.end(), {rms->square_avg(), rms->momentum_buffer()});
  }
  return all;
}

torch::Tensor make_target(const std::string& loss, const torch::Tensor& output) {
  if (loss == "bce" || is_own_loss(loss, output)) return torch::ones_like(output);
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
  if (is_own_loss(loss, output)) return output;
  if (loss == "bce") return torch::binary_cross_entropy(output, target);
  if (loss == "mse") return torch::mse_loss(output, target);
  return torch::cross_entropy_loss(as_scores(output), target);
}

}  // namespace userbench
