#include "engines/libtorch/abilities.hpp"

#include "results/settings.hpp"

namespace userbench {
namespace {

Conflict needing_python(Conflict conflict) {
  conflict.reason = "it needs the model's Python code, so name that as --model FILE.py:NAME";
  conflict.needs_python = true;
  return conflict;
}

std::vector<Conflict> conflicts() {
  std::vector<Conflict> all{
      {.setting = "precision",
       .values = {"fx_int8"},
       .reason = "use int8 for dynamic quantization, or quantize in Python, save as TorchScript, "
                 "and give "
                 "that file to --model"},
      {.setting = "precision", .values = {"amp_fp16", "fp8"}, .reason = "try bf16"},
      {.setting = "backend",
       .values = {"fx2trt", "torch_trt", "fx2ait"},
       .reason = "on a GPU, try cudagraph or compile"},
      {"precision",
       {"tf32"},
       kDeviceSetting,
       {""},
       "tf32 needs CUDA; add --device cuda, or try bf16"},
      {"backend", {"cudagraph"}, kDeviceSetting, {""}, "cudagraph needs CUDA; add --device cuda"},
      needing_python({"backend", {"compile", "onnxruntime"}}),
      needing_python({"backend", {"aoti"}, "file", {"", ".pt", ".pth", ".ptl"}}),
      needing_python({.setting = "precision", .values = {"int8"}, .except_in = {"generate"}}),
      needing_python({kKeptLayers}),
      needing_python({kFusedOptimizer}),
      needing_python({kLoaderWorkers}),
      needing_python({kPinMemory}),
      {.setting = "fuser",
       .values = {"fuser0", "fuser1", "fuser2"},
       .reason = "use fuser3, which is oneDNN Graph"},
      {"fuser", {}, "backend", {"eager", "aoti"}, "needs --backend torchscript"},
      {"no_ofi", {}, "backend", {"eager", "aoti"}, "needs --backend torchscript"},
      {"precision",
       {"amp", "amp_bf16"},
       "backend",
       {"torchscript"},
       "autocast does not go with --backend torchscript; use bf16"}};
  constexpr const char* kFixed = "is fixed in {file}; set it before exporting";
  for (const char* setting : {"precision", "channels_last"})
    all.push_back({setting, {}, "file", {".ptl", ".pt2"}, kFixed});
  all.push_back({"backend", {"torchscript"}, "file", {".ptl", ".pt2"}, kFixed});
  return all;
}

std::vector<Tweak> tweaks() {
  const Fields::value_type scripted{"backend", "torchscript"};
  return {
      {"channels_last",
       {{"channels_last", true}},
       "t.set_data(t.contiguous(torch::MemoryFormat::ChannelsLast)) for each 4-D weight and input",
       "model.to(memory_format=torch.channels_last), and the same for each 4-D input"},
      {"precision",
       {{"precision", "bf16"}},
       "model->to(torch::kBFloat16), and the same for each float input",
       "model.to(torch.bfloat16), and the same for each float input"},
      {"precision",
       {{"precision", "amp"}},
       "at::autocast::set_autocast_enabled(at::kCPU, true) around forward",
       R"(with torch.autocast("cpu"): around forward)"},
      {"backend",
       {scripted},
       "torch::jit::optimize_for_inference(module)",
       "torch.jit.optimize_for_inference(torch.jit.trace(model, inputs))",
       /*for_training=*/false},
      {"backend",
       {scripted, {"fuser", "fuser3"}},
       "torch::jit::RegisterLlgaFuseGraph::setEnabled(true); torch::jit::freeze(module)",
       "torch.jit.enable_onednn_fusion(True); torch.jit.freeze(torch.jit.trace(model, inputs))",
       /*for_training=*/false},
      {"backend",
       {scripted, {"no_ofi", true}},
       "torch::jit::load() the module traced in Python",
       "torch.jit.trace(model, inputs)"},
      {"inference_mode",
       {{"inference_mode", true}},
       "c10::InferenceMode guard; around forward",
       "with torch.inference_mode(): around forward",
       /*for_training=*/false}};
}

}  // namespace

const Abilities& libtorch_abilities() {
  static const Abilities abilities{
      .loads = {".pt", ".pth", ".ptl", ".pt2"},
      .varies = {{"precision", {"fp32", "bf16", "fp16", "amp", "amp_bf16"}},
                 {"backend", {"eager", "torchscript", "aoti"}},
                 {"channels_last", {"true"}},
                 {"inference_mode", {"true"}},
                 {"no_ofi", {"true"}},
                 {"fuser", {"fuser3"}}},
      .records = {"shapes", "memory", "flops", "stack_depth", "by_module", "kineto"},
      .completes = {"batch_size", "precision"},
      .conflicts = conflicts(),
      .tweaks = tweaks()};
  return abilities;
}

OptionSpecs libtorch_options() {
  return {{"no_ofi", 0, kSwitch, kCase, "",
           "Skip optimize_for_inference when the backend is torchscript", "Variants"},
          {"fuser", 0, kSingle, kCase, "NAME",
           "Fuse operators with this fuser when the backend is torchscript; fuser3 is oneDNN Graph",
           "Variants"}};
}

}  // namespace userbench
