#pragma once

#include <ATen/core/TensorBody.h>

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "library/profiler/model_map.hpp"

namespace userbench {

using NamedTensors = std::map<std::string, at::Tensor>;

/// What a suite's worker half loads: something whose steps can be timed.
class Workload {
 public:
  Workload() = default;
  Workload(const Workload&) = delete;
  Workload& operator=(const Workload&) = delete;
  virtual ~Workload() = default;

  virtual void step() = 0;
  /// The same work, without optimisations that would merge the backward passes of modules.
  virtual void step_by_module() { step(); }

  [[nodiscard]] virtual std::optional<std::int64_t> parameter_count() const = 0;

  /// Those of the last step.
  [[nodiscard]] virtual std::vector<at::Tensor> outputs() const = 0;

  [[nodiscard]] virtual ModelMap model_map() const { return {}; }
  /// Beside its weights, the tensors that no step frees.
  [[nodiscard]] virtual std::vector<at::Tensor> resident_tensors() const { return {}; }

  /// Its live weights, inputs, target and loss, for checking what it computes.
  [[nodiscard]] virtual NamedTensors tensors() const = 0;
};

}  // namespace userbench
