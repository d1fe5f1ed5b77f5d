#include <torch/optim/adagrad.h>
#include <torch/optim/adam.h>
#include <torch/optim/adamw.h>
#include <torch/optim/lbfgs.h>
#include <torch/optim/rmsprop.h>
#include <torch/optim/sgd.h>

#include "base/sequences.hpp"
#include "engines/libtorch/worker_halves.hpp"
#include "models/runtime/model.hpp"
#include "models/spec/model_config.hpp"
#include "userbench/suite.hpp"

namespace userbench::optim {
namespace {

namespace lib = torch::optim;

/// L-BFGS keeps two copies of the parameters for each step that it remembers.
constexpr int kHistory = 5;

std::unique_ptr<lib::Optimizer> optimizer_named(const std::string& name,
                                                const std::vector<at::Tensor>& parameters) {
  constexpr double kRate = 0.01;
  if (name == "sgd") return std::make_unique<lib::SGD>(parameters, kRate);
  if (name == "sgd_momentum")
    return std::make_unique<lib::SGD>(parameters, lib::SGDOptions(kRate).momentum(0.9));
  if (name == "adagrad") return std::make_unique<lib::Adagrad>(parameters);
  if (name == "adam") return std::make_unique<lib::Adam>(parameters);
  if (name == "adamw") return std::make_unique<lib::AdamW>(parameters);
  if (name == "rmsprop") return std::make_unique<lib::RMSprop>(parameters);
  throw Unsupported("this worker has no optimizer '" + name + "'");
}

/// With gradients that stay the same it would learn no curvature, and skip most of its work. So
/// each evaluation swaps in the opposite ones, which costs next to nothing.
void run_lbfgs(const std::vector<at::Tensor>& parameters, Bench& bench) {
  auto opposite = mapped(parameters, [](const at::Tensor& parameter) { return -parameter.grad(); });
  at::Tensor loss = torch::ones({});
  const auto evaluate = [&] {
    for (std::size_t i = 0; i < parameters.size(); ++i)
      std::swap(parameters[i].mutable_grad(), opposite[i]);
    return loss;
  };
  lib::LBFGS optimizer(parameters,
                       lib::LBFGSOptions().max_iter(1).history_size(kHistory).tolerance_change(0));
  for (int step = 0; step <= kHistory; ++step) optimizer.step(evaluate);
  bench.run([&] { optimizer.step(evaluate); });
}

void run_case(const LoadRequest& request, Bench& bench) {
  const LoadedModel loaded = load_model(parse_definition(request.definition), {}, 1, true);
  const std::vector<at::Tensor> parameters = loaded.model->parameters();
  for (const at::Tensor& parameter : parameters)
    parameter.mutable_grad() = torch::randn_like(parameter);
  bench.parameters = loaded.parameter_count;

  const std::string name = field<std::string>(request.settings.others, "optimizer").value_or("");
  if (name == "lbfgs") {
    run_lbfgs(parameters, bench);
    return;
  }
  const std::unique_ptr<lib::Optimizer> optimizer = optimizer_named(name, parameters);
  optimizer->step();  // the first makes its state
  bench.run([&] { optimizer->step(); });
}

}  // namespace

// NOLINTNEXTLINE(misc-use-internal-linkage): the worker's main.cpp declares it.
void add_worker_half(WorkerHalves& halves) { halves.microbenchmarks["optim"] = run_case; }

}  // namespace userbench::optim
