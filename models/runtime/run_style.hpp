#pragma once

#include <string>

#include "results/settings.hpp"

namespace userbench {

/// How a model is run, as opposed to what it computes.
struct RunStyle {
  /// fp32 or bf16 for weights and inputs in it; amp or amp_bf16 for autocast; empty for its own.
  std::string precision;
  bool channels_last = false;
  bool inference_mode = false;
  bool torchscript = false;
  bool optimize_for_inference = true;
  bool onednn_graph = false;

  static RunStyle of(const Settings& settings) {
    return {.precision = settings.precision,
            .channels_last = settings.channels_last,
            .inference_mode = settings.inference_mode,
            .torchscript = settings.backend == "torchscript",
            .optimize_for_inference = !settings.others.contains("no_ofi"),
            .onednn_graph = settings.others.contains("fuser")};
  }
};

}  // namespace userbench
