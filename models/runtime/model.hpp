#pragma once

#include <ATen/core/Tensor.h>

#include <memory>
#include <optional>
#include <vector>

#include "base/non_copyable.hpp"
#include "library/profiler/model_map.hpp"
#include "library/tensors/named_tensors.hpp"
#include "models/runtime/run_style.hpp"
#include "models/runtime/values.hpp"
#include "models/spec/model_config.hpp"

namespace torch::nn {
class Module;
}

namespace userbench {

/// A model that can be called, whether it is built in or came from a file.
class Model : public Interface {
 public:
  /// Returns the arguments as run() takes them, or throws if the model cannot take them. By default
  /// that is their tensors, in order.
  [[nodiscard]] virtual Values bind(const Arguments& arguments) const;
  /// Every tensor of its result, in order. A train step's loss is taken of the first.
  virtual std::vector<at::Tensor> run(const Values& inputs) = 0;
  /// Runs with an autograd node for each operator, where run() would merge them.
  virtual std::vector<at::Tensor> run_unoptimized(const Values& inputs) { return run(inputs); }

  [[nodiscard]] virtual ModelMap map() const = 0;

  /// Returns null unless it is a torch::nn module.
  [[nodiscard]] virtual torch::nn::Module* module() const { return nullptr; }
  /// Its live parameters and buffers, where its format shows them.
  [[nodiscard]] virtual NamedTensors weights() const { return {}; }
  /// Returns the weights that training changes.
  [[nodiscard]] virtual std::vector<at::Tensor> parameters() const { return {}; }
  /// Changes a dtype that a trace has fixed in the code, if the model cannot run without that.
  /// Returns whether it did.
  virtual bool convert_code(at::ScalarType /*from*/, at::ScalarType /*to*/,
                            const Values& /*inputs*/) {
    return false;
  }
};

/// Returns the weights, with a tensor that several modules share listed only once.
std::vector<at::Tensor> without_ties(std::vector<at::Tensor> parameters);

/// One batch, in the model's precision and layout, which is the same for every step.
class StepInputs {
 public:
  StepInputs() = default;
  /// `make` must give the same values each time, and is called again only if the model changes
  /// them.
  explicit StepInputs(std::function<Values()> make);

  [[nodiscard]] const Values& values() const { return values_; }
  /// Undoes what the last step did to the values. Returns true on first finding that it did
  /// anything.
  bool restore();
  [[nodiscard]] bool are_changed() const { return original_.has_value(); }

 private:
  std::function<Values()> make_;
  Values values_;
  std::size_t fingerprint_ = 0;
  /// Loading may trace the model, so the values are checked before the first step as well as after.
  int checks_left_ = 2;
  std::optional<Values> original_;
};

struct LoadedModel {
  std::shared_ptr<Model> model;
  /// Makes seeded arguments in the model's precision and layout.
  std::function<Values(const std::vector<InputSpec>&)> make_inputs;
  StepInputs inputs;
  /// Unknown where the format hides them.
  std::optional<std::int64_t> parameter_count;
  /// The precision of its weights, or else of its inputs, such as "bf16".
  std::string precision;
  /// What the user should know of how it was loaded.
  std::vector<std::string> notes;
};

/// Weights and inputs that are not in a file are seeded.
LoadedModel load_model(const ModelDefinition& definition, const RunStyle& style,
                       std::int64_t batch_size, bool training);

}  // namespace userbench
