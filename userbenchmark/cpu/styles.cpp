#include "userbenchmark/cpu/styles.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.hpp"

namespace userbench::cpu {
namespace {

/// `known` are TorchBench's other values, which get `advice` and not a spelling suggestion.
std::string supported_choice(const Value& value, const std::string& noun,
                             const std::vector<std::string>& supported,
                             const std::vector<std::string>& known, const std::string& advice) {
  if (std::ranges::count(known, lowercase(value.text)) > 0)
    value.fail(fmt::format("'{}' is not supported; {}", value.text, advice));
  return value.as_choice(noun, supported);
}

Fields backend_settings(const Options& options) {
  Fields settings;
  if (const Value* backend = options.find("backend")) {
    const std::string name =
        supported_choice(*backend, "backend", {"eager", "torchscript"},
                         {"cudagraph", "fx2trt", "torch_trt", "fx2ait"}, "it needs CUDA");
    if (name != "eager") settings["backend"] = name;
  }
  if (const Value* fuser = options.find("fuser")) {
    settings["fuser"] =
        supported_choice(*fuser, "fuser", {"fuser3"}, {"fuser0", "fuser1", "fuser2"},
                         "use fuser3, which is oneDNN Graph");
  }
  if (options.is_on("no_ofi")) settings["no_ofi"] = true;
  for (const char* key : {"fuser", "no_ofi"}) {
    if (settings.contains(key) && !settings.contains("backend"))
      options.find(key)->fail("needs --backend torchscript");
  }
  return settings;
}

void check_style(const ModelDefinition& model, const Fields& settings, const Options& options) {
  const std::string precision = to_text(settings.at("precision"));
  if (precision.starts_with("amp") && settings.contains("backend")) {
    options.find("precision")->fail("autocast does not go with --backend torchscript; use bf16");
  }
  if (format_of(model.file).value_or(ModelFormat::kScript) == ModelFormat::kScript) return;
  for (const char* key : {"precision", "channels_last", "backend"}) {
    if (!settings.contains(key) || to_text(settings.at(key)) == "fp32") continue;
    options.find(key)->fail(fmt::format("is fixed in {}; set it before exporting",
                                        fs::path(model.file).filename().string()));
  }
}

}  // namespace

OptionSpecs style_options() {
  using enum OptionSpec::Kind;
  using enum OptionSpec::Scope;
  return {
      {"precision", 0, kList, kCase, "LIST", "Of fp32 (the default), bf16, amp, amp_bf16",
       "Variants"},
      {"channels_last", 0, kSwitch, kCase, "", "Put 4-D weights and inputs in that layout",
       "Variants"},
      {"inference_mode", 0, kSwitch, kCase, "",
       "Run eval in inference mode, and not just without gradients", "Variants"},
      {"backend", 0, kSingle, kCase, "NAME", "eager (the default) or torchscript", "Variants"},
      {"no_ofi", 0, kSwitch, kCase, "", "With torchscript, skip optimize_for_inference",
       "Variants"},
      {"fuser", 0, kSingle, kCase, "NAME", "With torchscript, fuser3 for oneDNN Graph", "Variants"},
  };
}

std::vector<Fields> style_settings(const ModelDefinition& model, const Options& options) {
  Fields shared = backend_settings(options);
  for (const char* key : {"channels_last", "inference_mode"}) {
    if (options.is_on(key)) shared[key] = true;
  }
  std::vector<Value> precisions = options.all("precision");
  if (precisions.empty()) precisions.push_back({"fp32"});
  std::vector<Fields> all;
  for (const Value& precision : precisions) {
    if (lowercase(precision.text) == "fx_int8") {
      precision.fail(
          "'fx_int8' is not supported; quantize in Python, save as TorchScript, and give that file "
          "to --model");
    }
    Fields& settings = all.emplace_back(shared);
    settings["precision"] =
        supported_choice(precision, "precision", {"fp32", "bf16", "amp", "amp_bf16"},
                         {"fp16", "tf32", "amp_fp16", "fp8"}, "it needs CUDA, so try bf16");
    check_style(model, settings, options);
  }
  return all;
}

std::string style_flags(const Fields& settings) {
  std::string flags;
  for (const OptionSpec& spec : style_options()) {
    if (!settings.contains(spec.key) || to_text(settings.at(spec.key)) == "fp32") continue;
    flags += ' ' + spec.flag();
    if (spec.kind != OptionSpec::Kind::kSwitch) flags += ' ' + to_text(settings.at(spec.key));
  }
  return flags;
}

}  // namespace userbench::cpu
