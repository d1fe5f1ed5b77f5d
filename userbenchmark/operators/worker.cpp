#include <ATen/ops/batch_norm.h>
#include <ATen/ops/conv2d.h>
#include <ATen/ops/embedding.h>
#include <ATen/ops/gelu.h>
#include <ATen/ops/layer_norm.h>
#include <ATen/ops/rand.h>
#include <ATen/ops/randint.h>
#include <ATen/ops/scaled_dot_product_attention.h>
#include <torch/csrc/autograd/autograd.h>

#include <map>

#include "engines/libtorch/worker_halves.hpp"
#include "userbench/suite.hpp"
#include "userbenchmark/operators/definition.hpp"

namespace userbench::operators {
namespace {

struct Operands {
  std::vector<at::Tensor> inputs;
  /// Only the operators that take an index have this.
  at::Tensor index;

  const at::Tensor& operator[](std::size_t position) const { return inputs[position]; }
};

using Kernel = at::Tensor (*)(const Operands&);

Kernel kernel_named(const std::string& name) {
  using In = const Operands&;
  static const std::map<std::string, Kernel> kernels{
      {"matmul", [](In x) { return x[0].matmul(x[1]); }},
      {"bmm", [](In x) { return x[0].bmm(x[1]); }},
      {"conv2d", [](In x) { return at::conv2d(x[0], x[1], {}, 1, x[1].size(2) / 2); }},
      {"attention", [](In x) { return at::scaled_dot_product_attention(x[0], x[1], x[2]); }},
      {"layer_norm", [](In x) { return at::layer_norm(x[0], x[1].sizes(), x[1], x[2]); }},
      {"batch_norm",
       [](In x) { return at::batch_norm(x[0], x[1], x[2], {}, {}, true, 0.1, 1e-5, false); }},
      {"softmax", [](In x) { return x[0].softmax(1); }},
      {"add", [](In x) { return x[0].add(x[1]); }},
      {"mul", [](In x) { return x[0].mul(x[1]); }},
      {"relu", [](In x) { return x[0].relu(); }},
      {"gelu", [](In x) { return at::gelu(x[0]); }},
      {"sum", [](In x) { return x[0].sum(1); }},
      {"amax", [](In x) { return x[0].amax(1); }},
      {"index_select", [](In x) { return x[0].index_select(0, x.index); }},
      {"gather", [](In x) { return x[0].gather(1, x.index); }},
      {"embedding", [](In x) { return at::embedding(x[0], x.index); }},
  };
  if (!kernels.contains(name)) throw Unsupported("this worker has no operator '" + name + "'");
  return kernels.at(name);
}

Operands make_operands(const Definition& definition) {
  Operands operands;
  for (const TensorProperties& input : definition.inputs)
    operands.inputs.push_back(input.make().requires_grad_(definition.backward));
  const std::vector<std::int64_t>& shape = definition.shape;
  if (definition.op == "gather")
    operands.index = at::randint(shape[1], {shape[0], shape[2]}, at::kLong);
  if (definition.op == "index_select" || definition.op == "embedding")
    operands.index = at::randint(shape[0], {shape[2]}, at::kLong);
  return operands;
}

double bytes_of(at::TensorList tensors) {
  double bytes = 0;
  for (const at::Tensor& tensor : tensors) bytes += static_cast<double>(tensor.nbytes());
  return bytes;
}

/// The bytes are the least that must move: each operand read once, and each result written once.
void run_case(const LoadRequest& request, Bench& bench) {
  const Definition definition = Json::parse(request.definition);
  const Kernel kernel = kernel_named(definition.op);
  const Operands operands = make_operands(definition);
  const at::Tensor output = kernel(operands);
  const bool indexes = operands.index.defined();
  bench.flops = definition.flops;
  if (!definition.backward) {
    bench.bytes = bytes_of({output}) +
                  (indexes ? bytes_of({operands.index, output}) : bytes_of(operands.inputs));
    bench.run([&] { return kernel(operands); });
    return;
  }

  const std::vector<at::Tensor> outputs{output};
  const std::vector<at::Tensor> upstream{at::rand(output.sizes(), output.options())};
  const auto backward = [&] {
    return torch::autograd::grad(outputs, operands.inputs, upstream, /*retain_graph=*/true);
  };
  // The gradient of a sum is a view of the one from upstream, and moves nothing.
  if (const std::vector<at::Tensor> gradients = backward();
      !gradients.front().is_alias_of(upstream.front())) {
    bench.bytes = bytes_of(upstream) + bytes_of(gradients) +
                  (indexes ? bytes_of({operands.index}) : bytes_of(operands.inputs));
  }
  bench.run(backward);
}

}  // namespace

// NOLINTNEXTLINE(misc-use-internal-linkage): the worker's main.cpp declares it.
void add_worker_half(WorkerHalves& halves) { halves.microbenchmarks["operators"] = run_case; }

}  // namespace userbench::operators
