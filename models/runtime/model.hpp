#pragma once

#include <ATen/core/Tensor.h>

#include <memory>
#include <optional>
#include <vector>

#include "base/non_copyable.hpp"
#include "library/profiler/model_map.hpp"
#include "library/tensors/named_tensors.hpp"
#include "models/runtime/run_style.hpp"
#include "models/spec/model_config.hpp"

namespace userbench {

/// A model that can be called, whether it is built in or came from a file.
class Model : public Interface {
 public:
  /// Every tensor of its result, in order. A train step's loss is taken of the first.
  virtual std::vector<at::Tensor> run(at::TensorList inputs) = 0;
  /// With an autograd node for each operator, where run() would merge them.
  virtual std::vector<at::Tensor> run_unoptimized(at::TensorList inputs) { return run(inputs); }

  [[nodiscard]] virtual ModelMap map() const = 0;

  /// Its live parameters and buffers, where its format shows them.
  [[nodiscard]] virtual NamedTensors weights() const { return {}; }
  /// Those of them that training changes.
  [[nodiscard]] virtual std::vector<at::Tensor> parameters() const { return {}; }
};

/// With a tensor that several modules share listed once.
std::vector<at::Tensor> without_ties(std::vector<at::Tensor> parameters);

struct LoadedModel {
  std::unique_ptr<Model> model;
  /// One batch, in the model's precision and layout.
  std::vector<at::Tensor> inputs;
  /// Unknown where the format hides them.
  std::optional<std::int64_t> parameter_count;
};

/// Weights and inputs that are not in a file are seeded.
LoadedModel load_model(const ModelDefinition& definition, const RunStyle& style,
                       std::int64_t batch_size, bool training);

}  // namespace userbench
