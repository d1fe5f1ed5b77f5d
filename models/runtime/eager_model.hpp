#pragma once

#include <torch/nn/module.h>

#include <functional>

#include "models/runtime/model.hpp"

namespace userbench {

/// A torch::nn module, built in or from a plugin.
class EagerModel : public Model {
 public:
  using Forward = std::function<std::vector<at::Tensor>(at::TensorList)>;

  EagerModel(std::shared_ptr<torch::nn::Module> module, Forward forward, std::string type = "")
      : module_(std::move(module)), forward_(std::move(forward)), type_(std::move(type)) {}

  std::vector<at::Tensor> run(const Values& inputs) override {
    return forward_(tensors_in(inputs));
  }

  [[nodiscard]] torch::nn::Module* module() const override { return module_.get(); }
  [[nodiscard]] ModelMap map() const override { return map_of(*module_, type_); }

  [[nodiscard]] std::vector<at::Tensor> parameters() const override {
    return without_ties(module_->parameters());
  }

  [[nodiscard]] NamedTensors weights() const override {
    NamedTensors all;
    for (const auto& entry : module_->named_parameters()) all.emplace(entry.key(), entry.value());
    for (const auto& entry : module_->named_buffers()) all.emplace(entry.key(), entry.value());
    return all;
  }

 private:
  std::shared_ptr<torch::nn::Module> module_;
  Forward forward_;
  std::string type_;
};

}  // namespace userbench
