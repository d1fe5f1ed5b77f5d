// Usage: model-probe MODEL.yaml eval|train BATCH OUTPUT.pt [WEIGHTS.pt]
// Runs one real step and saves every tensor and gradient, for Python to check.

#include <ATen/core/Tensor.h>
#include <c10/core/GradMode.h>
#include <torch/csrc/jit/serialization/pickle.h>

#include "base/errors.hpp"
#include "models/spec/definition_json.hpp"
#include "userbenchmark/workloads.hpp"

namespace userbench {
namespace {

void load_weights(const Workload& workload, const fs::path& file) {
  const c10::NoGradGuard no_grad;
  const NamedTensors tensors = workload.tensors();
  const std::string bytes = read_file(file);
  const c10::IValue weights = torch::jit::pickle_load({bytes.begin(), bytes.end()});
  for (const auto& entry : weights.toGenericDict()) {
    tensors.at(entry.key().toStringRef()).copy_(entry.value().toTensor());
  }
}

void save_tensors(const Workload& workload, const fs::path& file) {
  c10::Dict<std::string, at::Tensor> saved;
  for (const auto& [name, tensor] : workload.tensors()) {
    saved.insert(name, tensor.detach());
    if (tensor.is_leaf() && tensor.grad().defined()) saved.insert(name + ".grad", tensor.grad());
  }
  const std::vector<char> bytes = torch::jit::pickle_save(saved);
  write_file(file, {bytes.data(), bytes.size()});
}

void probe(const std::vector<std::string>& words) {
  const ModelDefinition definition = read_model_config(words.at(0)).definition;
  const auto workload =
      load_workload({.suite = "cpu",
                     .settings = {{"test", words.at(1)}, {"batch_size", std::stoi(words.at(2))}},
                     .definition = serialize_definition(definition, words.at(1) == "train")});
  if (words.size() > 4) load_weights(*workload, words[4]);
  workload->step();
  save_tensors(*workload, words.at(3));
}

}  // namespace
}  // namespace userbench

int main(int argc, char** argv) try {
  userbench::probe({argv + 1, argv + argc});
} catch (const std::exception& error) {
  return userbench::report_error(error);
}
