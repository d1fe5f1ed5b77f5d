#pragma once

#include <string>

#include "results/settings.hpp"

namespace userbench {

/// How a model is run, as opposed to what it computes.
struct RunStyle {
  /// The dtype of the weights and inputs, such as bf16; amp for autocast; empty for its own.
  std::string precision;
  bool channels_last = false;
  bool inference_mode = false;
  bool torchscript = false;
  bool optimize_for_inference = true;
  bool onednn_graph = false;
  /// How many threads may call the model at once.
  std::size_t callers = 1;

  static RunStyle of(const Settings& settings) {
    return {.precision = settings.precision,
            .channels_last = settings.channels_last,
            .inference_mode = settings.inference_mode,
            .torchscript = settings.backend == "torchscript",
            .optimize_for_inference = !settings.others.contains("no_ofi"),
            .onednn_graph = settings.others.contains("fuser"),
            .callers = static_cast<std::size_t>(settings.instances.value_or(1))};
  }
};

}  // namespace userbench
