#pragma once

#include <ATen/core/TensorBody.h>

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/fields.hpp"
#include "base/non_copyable.hpp"
#include "library/profiler/model_map.hpp"
#include "library/tensors/named_tensors.hpp"
#include "protocol/traffic.hpp"
#include "results/series.hpp"
#include "trace/profile/profile.hpp"

namespace userbench {

/// What a suite's worker half loads: something whose steps can be timed.
class Workload : public Interface {
 public:
  /// Does what must happen before each step, and is not part of its time.
  virtual void prepare_step() {}
  virtual void step() = 0;
  /// Does the same work, without optimisations that would merge the backward passes of modules.
  virtual void step_by_module() { step(); }
  /// Returns what answers requests, at its own shape and those of the `definitions`, if it can.
  virtual BatchHandler batch_handler(const std::vector<std::string>& /*definitions*/) {
    return nullptr;
  }
  /// Returns what the steps since the last call measured besides their time.
  virtual std::vector<Series> take_series() { return {}; }
  /// Returns what the user should know of how it is run, and has not been told yet.
  virtual std::vector<std::string> take_notes() { return {}; }
  /// Returns the settings that only loading can tell.
  [[nodiscard]] virtual Fields found_settings() const { return {}; }
  /// Returns what to try after a step has failed with this message, if the case may be the cause.
  [[nodiscard]] virtual std::string advice(std::string_view /*error*/) const { return ""; }
  [[nodiscard]] virtual MemoryUse memory_use() const { return {}; }
  [[nodiscard]] virtual std::optional<std::int64_t> parameter_count() const { return {}; }
  /// Returns the outputs of the last step.
  [[nodiscard]] virtual std::vector<at::Tensor> outputs() const { return {}; }
  /// Returns the weights that its steps update.
  [[nodiscard]] virtual NamedTensors trained_weights() const { return {}; }
  [[nodiscard]] virtual ModelMap model_map() const { return {}; }
  /// Returns the tensors that no step frees, apart from the weights.
  [[nodiscard]] virtual std::vector<at::Tensor> resident_tensors() const { return {}; }
  /// Returns the live weights, inputs, target and loss, for checking what a step computes.
  [[nodiscard]] virtual NamedTensors tensors() const { return {}; }
};

}  // namespace userbench
