
#include <ATen/autocast_mode.h>
#include <ATen/record_function.h>
#include <c10/core/InferenceMode.h>

#include "base/non_copyable.hpp"
#include "base/sequences.hpp"
#include "engines/libtorch/worker_halves.hpp"
#include "engines/libtorch/workload.hpp"
#include "models/runtime/archive.hpp"
#include "models/runtime/model.hpp"
#include "models/runtime/saving.hpp"
#include "models/runtime/training.hpp"
#include "models/spec/model_config.hpp"

namespace userbench::cpu {
namespace {

using at::Tensor;

/// Does what `with torch.autocast("cpu")` does.
class Autocast : NonCopyable {
 public:
  Autocast() {
    at::autocast::set_autocast_dtype(at::kCPU, at::kBFloat16);
    at::autocast::set_autocast_enabled(at::kCPU, true);
  }
  ~Autocast() {
    at::autocast::set_autocast_enabled(at::kCPU, false);
    at::autocast::clear_cache();
  }
};

class ModelSteps : public Workload {
 public:
  ModelSteps(const ModelDefinition& definition, const RunStyle& style,
             std::optional<std::int64_t> batch_size, bool training)
      : loaded_(load_model(definition, style, batch_size.value_or(1), training)),
        batch_size_(batch_size),
        loss_name_(definition.train.loss),
        draws_any_integers_(std::ranges::any_of(definition.inputs, &InputSpec::draws_any_integers)),
        autocast_(style.precision.starts_with("amp")),
        inference_mode_(style.inference_mode) {
    if (training)
      optimizer_ = make_optimizer(definition.train.optimizer, loaded_.model->parameters());
  }

  void prepare_step() override {
    if (!loaded_.inputs.restore()) return;
    loaded_.notes.emplace_back(
        "The model changes its inputs, so each step gets a fresh copy, which is not timed.");
  }
  void step() override { optimizer_ ? train(&Model::run) : eval(); }
  void step_by_module() override { optimizer_ ? train(&Model::run_unoptimized) : eval(); }

  BatchHandler batch_handler(const std::vector<std::string>& definitions) override {
    prepare_step();
    std::vector<Values> shapes{loaded_.inputs.values()};
    for (const std::string& text : definitions)
      shapes.push_back(loaded_.make_inputs(parse_definition(text).inputs));
    return [this, shapes, copies = loaded_.inputs.are_changed()](int, int shape, int count) {
      const Values& one = shapes.at(static_cast<std::size_t>(shape));
      without_gradients([&] {
        std::ignore =
            call(&Model::run, count > 1 || copies ? batched(one, count, batch_size_) : one);
      });
    };
  }

  std::vector<std::string> take_notes() override { return std::exchange(loaded_.notes, {}); }

  [[nodiscard]] Fields found_settings() const override {
    Fields found{{"precision", loaded_.precision}};
    // A list of tensors may be one of samples or one of batched features, so it tells nothing.
    Values values = loaded_.inputs.values();
    std::erase_if(values, [](const c10::IValue& value) { return value.isList(); });
    for (const Tensor& input : tensors_in(values))
      if (input.dim() > 0) found.emplace("batch_size", input.size(0));
    return found;
  }

  [[nodiscard]] std::string advice(std::string_view error) const override {
    const auto says = [&](const char* words) { return error.find(words) != std::string::npos; };
    if (draws_any_integers_ && (says("out of range") || says("out of bounds"))) {
      return fmt::format(
          "; userbench drew integers from 0 to {}, so give their range, as in --input "
          "2x7:int64:0..50",
          kDefaultIntegerLimit - 1);
    }
    if (has_run_forward_) return "";
    return " (this was its first step, so check the inputs' number, shapes and dtypes)";
  }

  [[nodiscard]] MemoryUse memory_use() const override {
    const auto gradient = [](const Tensor& parameter) { return parameter.grad(); };
    return {.weights = bytes_held(model_map().weights),
            .gradients = bytes_held(mapped(loaded_.model->parameters(), gradient)),
            .optimizer_state = optimizer_ ? bytes_held(state_of(*optimizer_)) : 0};
  }

  [[nodiscard]] std::optional<std::int64_t> parameter_count() const override {
    return loaded_.parameter_count;
  }
  [[nodiscard]] std::vector<Tensor> outputs() const override { return outputs_; }

  [[nodiscard]] NamedTensors trained_weights() const override {
    NamedTensors weights = optimizer_ ? loaded_.model->weights() : NamedTensors{};
    std::erase_if(weights, [](const auto& named) { return !named.second.requires_grad(); });
    return weights;
  }

  [[nodiscard]] ModelMap model_map() const override { return loaded_.model->map(); }

  [[nodiscard]] std::vector<Tensor> resident_tensors() const override {
    std::vector<Tensor> resident = optimizer_ ? state_of(*optimizer_) : std::vector<Tensor>{};
    resident += inputs();
    resident.push_back(target_);
    return resident;
  }

  [[nodiscard]] NamedTensors tensors() const override {
    NamedTensors tensors = loaded_.model->weights();
    for (int index = 0; const Tensor& input : inputs())
      tensors.emplace("input." + std::to_string(index++), input);
    if (target_.defined()) tensors.insert({{"target", target_}, {"loss", loss_}});
    return tensors;
  }

 private:
  using Run = std::vector<Tensor> (Model::*)(const Values&);

  [[nodiscard]] std::vector<Tensor> inputs() const { return tensors_in(loaded_.inputs.values()); }

  [[nodiscard]] std::vector<Tensor> call(Run run, const Values& values) const {
    std::optional<Autocast> autocast;
    if (autocast_) autocast.emplace();
    return ((*loaded_.model).*run)(values);
  }

  void forward(Run run) {
    outputs_ = call(run, loaded_.inputs.values());
    has_run_forward_ = true;
  }

  template <class Work>
  void without_gradients(const Work& work) const {
    const c10::NoGradGuard no_grad;
    std::optional<c10::InferenceMode> inference;
    if (inference_mode_) inference.emplace();
    work();
  }

  void eval() {
    RECORD_USER_SCOPE("eval");
    outputs_.clear();
    without_gradients([&] { forward(&Model::run); });
  }

  void train(Run run) {
    RECORD_USER_SCOPE("train");
    loss_.reset();
    outputs_.clear();
    labelled("zero_grad", [&] { drop_gradients(); });
    labelled("forward", [&] { forward(run); });
    TORCH_CHECK(!outputs_.empty(), "the model returns no tensor to take a loss of");
    // Only an output tells how many classes there are; a forward just to ask would warm things up.
    if (!target_.defined()) target_ = make_target(loss_name_, outputs_.front());
    labelled("loss", [&] { loss_ = compute_loss(loss_name_, outputs_.front(), target_); });
    labelled("backward", [&] { loss_.backward(at::ones_like(loss_)); });
    labelled("optimizer", [&] { optimizer_->step(); });
  }

  /// This is what Python's zero_grad does. LibTorch's also runs an operator for each parameter.
  void drop_gradients() {
    for (const Tensor& parameter : optimizer_->param_groups().front().params())
      parameter.mutable_grad().reset();
  }

  template <class Work>
  static void labelled(const char* label, const Work& work) {
    RECORD_USER_SCOPE(label);
    work();
  }

  LoadedModel loaded_;
  std::optional<std::int64_t> batch_size_;
  std::string loss_name_;
  bool draws_any_integers_;
  bool autocast_;
  bool inference_mode_;
  bool has_run_forward_ = false;
  std::unique_ptr<torch::optim::Optimizer> optimizer_;
  Tensor target_;
  Tensor loss_;
  std::vector<Tensor> outputs_;
};

/// Such a case is reported, and the rest of a matrix still runs.
void require_trainable(const ModelDefinition& definition, const RunStyle& style) {
  if (format_of(definition.file).value_or(ModelFormat::kScript) != ModelFormat::kScript)
    throw Unsupported("this format cannot train; export the model as TorchScript (.pt)");
  if (style.inference_mode || style.onednn_graph)
    throw Unsupported("--inference-mode and --fuser are for eval only");
}

/// Loads the eval or train step of a model, on seeded weights and one seeded batch.
std::unique_ptr<Workload> load_model_steps(const LoadRequest& request) {
  const ModelDefinition definition = parse_definition(request.definition);
  const RunStyle style = RunStyle::of(request.settings);
  const bool training = request.settings.trains();
  if (training) require_trainable(definition, style);
  return std::make_unique<ModelSteps>(definition, style, request.settings.batch_size, training);
}

class SavedOutputs : public Workload {
 public:
  explicit SavedOutputs(std::vector<Tensor> outputs) : outputs_(std::move(outputs)) {}
  void step() override {}
  [[nodiscard]] std::vector<Tensor> outputs() const override { return outputs_; }

 private:
  std::vector<Tensor> outputs_;
};

/// The file of --reference may hold a model, or the outputs themselves.
std::unique_ptr<Workload> load_reference(const LoadRequest& request) {
  std::vector<Tensor> saved = read_saved_tensors(parse_definition(request.definition).file);
  if (saved.empty()) return load_model_steps(request);
  return std::make_unique<SavedOutputs>(std::move(saved));
}

/// A built-in model's Python version needs its weights, and an ONNX file needs its saved inputs.
Export export_tensors(const ExportRequest& request) {
  const ModelDefinition definition = parse_definition(request.load.definition);
  const fs::path folder = request.folder;
  if (definition.is_built_in()) {
    save_built_in_weights(definition, folder / "weights.safetensors");
    return {.file = "weights.safetensors"};
  }
  save_inputs(definition.inputs, request.load.settings.batch_size.value_or(1),
              folder / "inputs.safetensors");
  return {.inputs = {"inputs.safetensors"}};
}

}  // namespace

// NOLINTNEXTLINE(misc-use-internal-linkage): the worker's main.cpp declares it.
void add_worker_half(WorkerHalves& halves) {
  halves.workloads["cpu"] = load_model_steps;
  halves.workloads["cpu_reference"] = load_reference;
  halves.exporters["cpu"] = export_tensors;
}

}  // namespace userbench::cpu
