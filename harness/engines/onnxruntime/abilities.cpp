#include "engines/onnxruntime/abilities.hpp"

#include "results/settings.hpp"

namespace userbench {

const Abilities& onnxruntime_abilities() {
  static const Abilities abilities{
      .loads = {".onnx"},
      // The Python engine converts a file to these precisions before this engine loads it.
      .varies = {{"precision", {"fp32", "fp16", "int8"}},
                 {"backend", {"onnxruntime"}},
                 {kKeptLayers, {"true"}}},
      .records = {"shapes", "by_module"},
      .completes = {"batch_size", "precision"},
      .conflicts =
          {{.setting = "backend",
            .values = {"torchscript", "compile", "aoti"},
            .reason = "only onnxruntime can run an ONNX file"},
           {.setting = "precision",
            .values = {"bf16", "amp", "amp_bf16"},
            .reason = "ONNX Runtime has no bf16 on a CPU, so use fp16 or int8"},
           {kKeptLayers, {}, "precision", {"", "fp32"}, "needs --precision int8 or fp16"},
           {.setting = "channels_last", .reason = "ONNX Runtime chooses its own layout; drop it"},
           {.setting = "inference_mode",
            .reason = "ONNX Runtime has no gradients to turn off; drop it"},
           {.setting = "allocator",
            .values = {"pool"},
            .reason = "the pool is for PyTorch's tensors, and ONNX Runtime has a pool of its own"}},
      .tweaks = {
          {.knob = "precision",
           .settings = {{"precision", "int8"}},
           .python = R"(onnxruntime.quantization.quantize_dynamic("net.onnx", "int8.onnx"))"}}};
  return abilities;
}

}  // namespace userbench
