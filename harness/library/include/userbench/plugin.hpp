#pragma once

// Adds models to a library for `userbench run cpu --plugin lib.so`. It needs nothing but LibTorch:
//
//   USERBENCH_MODEL("my_net", MyNet(/*width=*/64));
//
// A library of operators only need include this file, so that its LibTorch can be checked.

#include <torch/nn/module.h>
#include <torch/version.h>

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "userbench/module_scope.hpp"

/// Registers a model. The expression after the name is evaluated when a case loads, and gives a
/// torch::nn module whose `forward` takes tensors and returns one, or a tuple or vector of them.
#define USERBENCH_MODEL(name, ...)                            \
  static const bool C10_ANONYMOUS_VARIABLE(userbench_model) = \
      ::userbench::plugin_detail::add(name, [] { return __VA_ARGS__; })

// These symbols are hidden, so that each library has a registry of its own.
#pragma GCC visibility push(hidden)
namespace userbench::plugin_detail {

/// userbench looks for this in the file before it runs any of the library's code.
[[gnu::used, gnu::retain]] inline const char kMark[] =  // NOLINT(modernize-avoid-c-arrays)
    "userbench plugin for LibTorch " TORCH_VERSION;

struct Model {
  std::shared_ptr<torch::nn::Module> module;
  std::function<std::vector<at::Tensor>(at::TensorList)> run;
};

using Registry = std::map<std::string, std::function<Model()>>;

inline Registry& registry() {
  static Registry models;
  return models;
}

inline std::vector<at::Tensor> as_list(at::Tensor output) { return {std::move(output)}; }
inline std::vector<at::Tensor> as_list(std::vector<at::Tensor> outputs) { return outputs; }

template <class... Tensors>
std::vector<at::Tensor> as_list(const std::tuple<Tensors...>& outputs) {
  return std::apply([](const auto&... each) { return std::vector<at::Tensor>{each...}; }, outputs);
}

/// Calls `forward`, adding one argument at a time, as their number is known only at run time.
template <class Module, class... Arguments>
std::vector<at::Tensor> call(Module& module, at::TensorList inputs, const Arguments&... arguments) {
  constexpr std::size_t kCount = sizeof...(Arguments);
  constexpr std::size_t kMostInputs = 8;
  if constexpr (kCount > 0 && requires { module.forward(arguments...); }) {
    if (inputs.size() == kCount) return as_list(module.forward(arguments...));
  }
  if constexpr (kCount < kMostInputs) {
    if (inputs.size() > kCount) return call(module, inputs, arguments..., inputs[kCount]);
  }
  TORCH_CHECK(false, "its forward does not take ", inputs.size(), " tensors");
}

template <class Module>
Model model_of(const std::shared_ptr<Module>& module) {
  return {module, [module](at::TensorList inputs) { return call(*module, inputs); }};
}

template <class Module>
Model model_of(const torch::nn::ModuleHolder<Module>& holder) {
  return model_of(holder.ptr());
}

template <class Make>
bool add(const char* name, Make make) noexcept {
  registry()[name] = [make] { return model_of(make()); };
  return true;
}

}  // namespace userbench::plugin_detail
#pragma GCC visibility pop

extern "C" [[gnu::used, gnu::visibility("default")]] inline const void* userbench_models_v1() {
  return &userbench::plugin_detail::registry();
}
