// Usage: model-probe MODEL.yaml eval|train STEPS OUTPUT.pt [WEIGHTS.pt]
// Runs real steps at batch 2, and saves every tensor, gradient and loss for Python to check.

#include <ATen/core/Tensor.h>
#include <ATen/record_function.h>
#include <torch/csrc/jit/serialization/pickle.h>

#include <cmath>
#include <cstdio>
#include <cstdlib>

#include "base/errors.hpp"
#include "engines/libtorch/worker_halves.hpp"
#include "engines/libtorch/workload.hpp"
#include "models/spec/model_config.hpp"

namespace userbench {
namespace cpu {
void add_worker_half(WorkerHalves& halves);
}
namespace {

using Saved = c10::Dict<std::string, at::Tensor>;

void add_tensors(const Workload& workload, Saved& saved) {
  for (const auto& [name, tensor] : workload.tensors()) {
    saved.insert(name, tensor.detach());
    if (tensor.is_leaf() && tensor.grad().defined())
      saved.insert(name + ".grad", tensor.grad().to_dense());
  }
  int index = 0;
  for (const at::Tensor& output : workload.outputs())
    saved.insert("output." + std::to_string(index++), output.detach());
}

/// Exits when a layer takes activations that are anywhere near overflow or denormals.
std::unique_ptr<at::ObserverContext> check_activation(const at::RecordFunction& scope) {
  const std::string_view name = scope.name();
  if (name != "aten::conv2d" && name != "aten::linear") return nullptr;
  const auto largest = scope.inputs().front().toTensor().abs().max().item<float>();
  if (!std::isfinite(largest) || largest < 1e-20F || largest > 1e20F) {
    std::fprintf(stderr, "%s took values up to %g\n", scope.name(), static_cast<double>(largest));
    std::_Exit(1);
  }
  return nullptr;
}

void probe(const std::vector<std::string>& words) {
  const ModelConfig config = read_model_config(words.at(0));
  const std::string& test = words.at(1);
  Fields settings{{"test", test}, {"batch_size", 2}};
  for (const auto& [name, sizes] : config.dimensions) settings[name] = sizes.at(test);
  ModelDefinition definition = config.sized_by(settings);
  if (words.size() > 4) definition.weights = words[4];
  WorkerHalves halves;
  cpu::add_worker_half(halves);
  const auto workload =
      halves.workloads.at("cpu")({.suite = "cpu",
                                  .settings = Settings::from_saved(settings),
                                  .definition = serialize_definition(definition, test == "train")});

  Saved saved;
  at::addThreadLocalCallback(at::RecordFunctionCallback(check_activation).needsInputs(true));
  for (int step = 0; step < std::stoi(words.at(2)); ++step) {
    workload->step();
    if (test == "train")
      saved.insert("loss." + std::to_string(step), workload->tensors().at("loss").detach());
  }
  add_tensors(*workload, saved);
  const std::vector<char> bytes = torch::jit::pickle_save(saved);
  write_file(words.at(3), {bytes.data(), bytes.size()});
}

}  // namespace
}  // namespace userbench

int main(int argc, char** argv) try {
  userbench::probe({argv + 1, argv + argc});
} catch (const std::exception& error) {
  return userbench::report_error(error);
}
