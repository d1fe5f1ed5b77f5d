#pragma once

#include <ATen/core/TensorBody.h>

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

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

  [[nodiscard]] virtual std::optional<std::int64_t> parameter_count() const = 0;

  /// Those of the last step.
  [[nodiscard]] virtual std::vector<at::Tensor> outputs() const = 0;

  /// Its live weights, inputs, target and loss, for checking what it computes.
  [[nodiscard]] virtual NamedTensors tensors() const = 0;
};

}  // namespace userbench
