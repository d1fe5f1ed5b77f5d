#pragma once

#include <string>

#include "base/fields.hpp"

namespace userbench {

/// How a model is run, as opposed to what it computes.
struct RunStyle {
  /// fp32; bf16 for weights and inputs in it; amp or amp_bf16 for autocast.
  std::string precision = "fp32";
  bool channels_last = false;
  bool inference_mode = false;
  bool torchscript = false;
  bool optimize_for_inference = true;
  bool onednn_graph = false;

  /// From a case's settings, which leave out what is off.
  static RunStyle of(const Fields& settings) {
    return {.precision = field<std::string>(settings, "precision").value_or("fp32"),
            .channels_last = settings.contains("channels_last"),
            .inference_mode = settings.contains("inference_mode"),
            .torchscript = settings.contains("backend"),
            .optimize_for_inference = !settings.contains("no_ofi"),
            .onednn_graph = settings.contains("fuser")};
  }
};

}  // namespace userbench
