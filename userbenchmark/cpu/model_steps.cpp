#include "userbenchmark/cpu/model_steps.hpp"

#include <ATen/record_function.h>
#include <torch/optim/adam.h>
#include <torch/optim/sgd.h>
#include <torch/utils.h>

#include <algorithm>

#include "models/network.hpp"
#include "models/spec/definition_json.hpp"

namespace userbench::cpu {
namespace {

using torch::Tensor;

/// TorchBench's.
constexpr std::uint64_t kSeed = 1337;

std::vector<Tensor> make_inputs(const std::vector<InputSpec>& specs, std::int64_t batch_size) {
  std::vector<Tensor> inputs;
  for (const InputSpec& spec : specs) {
    Sizes shape = spec.shape;
    std::ranges::replace(shape, kBatchDimension, batch_size);
    inputs.push_back(torch::randn(shape));
  }
  return inputs;
}

std::unique_ptr<torch::optim::Optimizer> make_optimizer(const OptimizerSpec& spec,
                                                        const std::vector<Tensor>& parameters) {
  namespace optim = torch::optim;
  if (spec.name == "adam") {
    return std::make_unique<optim::Adam>(
        parameters, optim::AdamOptions(spec.lr).weight_decay(spec.weight_decay));
  }
  return std::make_unique<optim::SGD>(
      parameters,
      optim::SGDOptions(spec.lr).momentum(spec.momentum).weight_decay(spec.weight_decay));
}

class ModelSteps : public Workload {
 public:
  ModelSteps(const ModelDefinition& definition, std::int64_t batch_size, bool training)
      : network_(make_network(definition)), inputs_(make_inputs(definition.inputs, batch_size)) {
    network_->train(training);
    if (training) optimizer_ = make_optimizer(definition.train.optimizer, network_->parameters());
  }

  void step() override { optimizer_ ? train() : eval(); }

  [[nodiscard]] std::optional<std::int64_t> parameter_count() const override {
    std::int64_t count = 0;
    for (const Tensor& parameter : network_->parameters()) count += parameter.numel();
    return count;
  }

  [[nodiscard]] NamedTensors tensors() const override {
    NamedTensors tensors{{"output", output_}};
    for (const auto& parameter : network_->named_parameters())
      tensors.emplace(parameter.key(), parameter.value());
    for (const auto& buffer : network_->named_buffers())
      tensors.emplace(buffer.key(), buffer.value());
    for (std::size_t i = 0; i < inputs_.size(); ++i)
      tensors.emplace("input." + std::to_string(i), inputs_[i]);
    if (target_.defined()) tensors.emplace("target", target_);
    return tensors;
  }

 private:
  void eval() {
    RECORD_USER_SCOPE("eval");
    const torch::NoGradGuard no_grad;
    output_.reset();
    output_ = network_->run(inputs_);
  }

  void train() {
    RECORD_USER_SCOPE("train");
    output_.reset();
    labelled("zero_grad", [&] { drop_gradients(); });
    labelled("forward", [&] { output_ = network_->run(inputs_); });
    // Only an output tells how many classes there are; a forward just to ask would warm things up.
    if (!target_.defined())
      target_ = torch::randint(output_.size(-1), {output_.size(0)}, torch::kLong);
    const Tensor loss =
        labelled("loss", [&] { return torch::cross_entropy_loss(output_, target_); });
    labelled("backward", [&] { loss.backward(torch::ones_like(loss)); });
    labelled("optimizer", [&] { optimizer_->step(); });
  }

  /// As Python's zero_grad does; LibTorch's also runs an operator for each parameter.
  void drop_gradients() {
    for (const Tensor& parameter : optimizer_->param_groups().front().params())
      parameter.mutable_grad().reset();
  }

  template <class Work>
  static std::invoke_result_t<Work> labelled(const char* label, const Work& work) {
    RECORD_USER_SCOPE(label);
    return work();
  }

  std::shared_ptr<Network> network_;
  std::vector<Tensor> inputs_;
  std::unique_ptr<torch::optim::Optimizer> optimizer_;
  Tensor target_;
  Tensor output_;
};

}  // namespace

std::unique_ptr<Workload> load_model_steps(const LoadRequest& request) {
  torch::manual_seed(kSeed);
  return std::make_unique<ModelSteps>(
      parse_definition(request.definition),
      field<std::int64_t>(request.settings, "batch_size").value_or(1),
      field<std::string>(request.settings, "test") == "train");
}

}  // namespace userbench::cpu
