#include "userbenchmark/cpu/model_steps.hpp"

#include <ATen/record_function.h>
#include <torch/utils.h>

#include "models/inputs.hpp"
#include "models/network.hpp"
#include "models/spec/definition_json.hpp"
#include "models/training.hpp"

namespace userbench::cpu {
namespace {

/// TorchBench's.
constexpr std::uint64_t kSeed = 1337;

/// From their own seed, so that two models get the same however many weights each drew.
std::vector<Tensor> seeded_inputs(const ModelDefinition& definition, std::int64_t batch_size) {
  torch::manual_seed(kSeed + 1);
  return make_inputs(definition.inputs, batch_size);
}

class ModelSteps : public Workload {
 public:
  ModelSteps(const ModelDefinition& definition, std::int64_t batch_size, bool training)
      : network_(make_network(definition, training)),
        inputs_(seeded_inputs(definition, batch_size)),
        loss_name_(definition.train.loss) {
    if (training) optimizer_ = make_optimizer(definition.train.optimizer, network_->parameters());
  }

  void step() override { optimizer_ ? train() : eval(); }

  [[nodiscard]] std::optional<std::int64_t> parameter_count() const override {
    std::int64_t count = 0;
    for (const Tensor& parameter : network_->parameters()) count += parameter.numel();
    return count;
  }

  [[nodiscard]] NamedTensors tensors() const override {
    NamedTensors tensors;
    for (const auto& parameter : network_->named_parameters())
      tensors.emplace(parameter.key(), parameter.value());
    for (const auto& buffer : network_->named_buffers())
      tensors.emplace(buffer.key(), buffer.value());
    for (std::size_t i = 0; i < inputs_.size(); ++i)
      tensors.emplace("input." + std::to_string(i), inputs_[i]);
    if (target_.defined()) tensors.insert({{"target", target_}, {"loss", loss_}});
    return tensors;
  }

  [[nodiscard]] std::vector<Tensor> outputs() const override { return outputs_; }

 private:
  void eval() {
    RECORD_USER_SCOPE("eval");
    const torch::NoGradGuard no_grad;
    outputs_.clear();
    outputs_ = network_->run(inputs_);
  }

  void train() {
    RECORD_USER_SCOPE("train");
    loss_.reset();
    outputs_.clear();
    labelled("zero_grad", [&] { drop_gradients(); });
    labelled("forward", [&] { outputs_ = network_->run(inputs_); });
    // Only an output tells how many classes there are; a forward just to ask would warm things up.
    if (!target_.defined()) target_ = make_target(loss_name_, outputs_.at(0));
    labelled("loss", [&] { loss_ = compute_loss(loss_name_, outputs_.front(), target_); });
    labelled("backward", [&] { loss_.backward(torch::ones_like(loss_)); });
    labelled("optimizer", [&] { optimizer_->step(); });
  }

  /// As Python's zero_grad does; LibTorch's also runs an operator for each parameter.
  void drop_gradients() {
    for (const Tensor& parameter : optimizer_->param_groups().front().params())
      parameter.mutable_grad().reset();
  }

  template <class Work>
  static void labelled(const char* label, const Work& work) {
    RECORD_USER_SCOPE(label);
    work();
  }

  std::shared_ptr<Network> network_;
  std::vector<Tensor> inputs_;
  std::string loss_name_;
  std::unique_ptr<torch::optim::Optimizer> optimizer_;
  Tensor target_;
  Tensor loss_;
  std::vector<Tensor> outputs_;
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
