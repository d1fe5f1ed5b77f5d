#include <ATen/core/dispatch/Dispatcher.h>
#include <torch/nn/modules/batchnorm.h>
#include <torch/nn/modules/conv.h>
#include <torch/nn/modules/linear.h>
#include <torch/nn/modules/normalization.h>
#include <torch/nn/modules/rnn.h>

#include <map>

#include "base/json.hpp"
#include "engines/libtorch/worker_halves.hpp"
#include "userbench/suite.hpp"

// The tensors are tiny, so that the counts are of the framework and not of the arithmetic.
namespace userbench::instruction_count {
namespace {

namespace nn = torch::nn;
using Setup = std::function<void(Bench&)>;
using Matrix = const at::Tensor&;

template <class Body>
Setup on_matrix(Body body, bool requires_grad = false) {
  return [=](Bench& bench) {
    const at::Tensor x = torch::ones({4, 4}).requires_grad_(requires_grad);
    bench.run([&] { return body(x); });
  };
}

template <class Module>
void run_module(Bench& bench, Module module, at::IntArrayRef shape) {
  const at::Tensor x = torch::rand(shape);
  module->eval();
  const torch::NoGradGuard no_grad;
  bench.run([&] { return module(x); });
}

void add_in_inference_mode(Bench& bench) {
  const c10::InferenceMode inference;
  on_matrix([](Matrix x) { return x + x; })(bench);
}

/// This calls the operator as an interpreter would.
void add_boxed(Bench& bench) {
  const c10::OperatorHandle add =
      c10::Dispatcher::singleton().findSchemaOrThrow("aten::add", "Tensor");
  on_matrix([&](Matrix x) {
    torch::jit::Stack stack{x, x, 1};
    add.callBoxed(stack);
  })(bench);
}

void train_mlp(Bench& bench) {
  nn::Linear first(4, 8);
  nn::Linear second(8, 2);
  on_matrix([&](Matrix x) { second(first(x).relu()).sum().backward(); })(bench);
}

void run_case(const LoadRequest& request, Bench& bench) {
  const std::map<std::string, Setup> setups{
      {"dispatch-empty", on_matrix([](Matrix x) { return at::empty(x.sizes()); })},
      {"dispatch-add", on_matrix([](Matrix x) { return x + x; })},
      {"dispatch-add_in_place", on_matrix([](Matrix x) { x.add_(x, 0); })},
      {"dispatch-add_scalar", on_matrix([](Matrix x) { return x + 1; })},
      {"dispatch-add_inference", add_in_inference_mode},
      {"dispatch-add_boxed", add_boxed},
      {"dispatch-item", on_matrix([](Matrix x) { return x[0][0].item<float>(); })},
      {"dispatch-matmul", on_matrix([](Matrix x) { return x.matmul(x); })},
      {"views-view", on_matrix([](Matrix x) { return x.view({16}); })},
      {"views-reshape", on_matrix([](Matrix x) { return x.reshape({2, 8}); })},
      {"views-transpose", on_matrix([](Matrix x) { return x.transpose(0, 1); })},
      {"views-slice", on_matrix([](Matrix x) { return x.slice(0, 1, 3); })},
      {"views-select", on_matrix([](Matrix x) { return x.select(0, 1); })},
      {"views-expand", on_matrix([](Matrix x) { return x.expand({2, 4, 4}); })},
      {"autograd-record", on_matrix([](Matrix x) { return x * x; }, true)},
      {"autograd-view", on_matrix([](Matrix x) { return x.view({16}); }, true)},
      {"autograd-backward", on_matrix([](Matrix x) { (x * x).sum().backward(); }, true)},
      {"modules-linear", [](Bench& on) { run_module(on, nn::Linear(4, 4), {2, 4}); }},
      {"modules-conv2d", [](Bench& on) { run_module(on, nn::Conv2d(2, 2, 3), {1, 2, 4, 4}); }},
      {"modules-layer_norm",
       [](Bench& on) { run_module(on, nn::LayerNorm(nn::LayerNormOptions({4})), {2, 4}); }},
      {"modules-batch_norm", [](Bench& on) { run_module(on, nn::BatchNorm2d(2), {1, 2, 4, 4}); }},
      {"modules-lstm_cell", [](Bench& on) { run_module(on, nn::LSTMCell(4, 4), {2, 4}); }},
      {"modules-mlp_train", train_mlp},
  };
  const std::string name = Json::parse(request.definition).at("name");
  if (!setups.contains(name)) throw Unsupported("this worker has no case '" + name + "'");
  setups.at(name)(bench);
}

}  // namespace

// NOLINTNEXTLINE(misc-use-internal-linkage): the worker's main.cpp declares it.
void add_worker_half(WorkerHalves& halves) {
  halves.microbenchmarks["instruction-count"] = run_case;
}

}  // namespace userbench::instruction_count
