#include "userbenchmark/cpu/worker/reference.hpp"

#include "models/runtime/archive.hpp"
#include "models/spec/definition_json.hpp"
#include "userbenchmark/cpu/worker/model_steps.hpp"

namespace userbench::cpu {
namespace {

class SavedOutputs : public Workload {
 public:
  explicit SavedOutputs(std::vector<at::Tensor> outputs) : outputs_(std::move(outputs)) {}

  void step() override {}
  [[nodiscard]] std::optional<std::int64_t> parameter_count() const override { return {}; }
  [[nodiscard]] std::vector<at::Tensor> outputs() const override { return outputs_; }
  [[nodiscard]] NamedTensors tensors() const override { return {}; }

 private:
  std::vector<at::Tensor> outputs_;
};

}  // namespace

std::unique_ptr<Workload> load_reference(const LoadRequest& request) {
  std::vector<at::Tensor> saved = read_saved_tensors(parse_definition(request.definition).file);
  if (saved.empty()) return load_model_steps(request);
  return std::make_unique<SavedOutputs>(std::move(saved));
}

}  // namespace userbench::cpu
