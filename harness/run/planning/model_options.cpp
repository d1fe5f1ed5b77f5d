#include "run/planning/model_options.hpp"

#include "os/input/flags.hpp"
#include "run/options/device_options.hpp"
#include "run/options/run_options.hpp"
#include "run/options/variant_options.hpp"
#include "run/placement/placement_options.hpp"
#include "run/planning/parameters.hpp"

namespace userbench {
namespace {

OptionSpecs subject_options() {
  return {
      {"model", 'm', kList, kRun | kChoosesWork | kNamesProgram | kNamesFile, "LIST",
       "Measure these models: built-in, Python (net.py:make), model YAMLs, or .pt, .ptl, .pt2 or "
       ".onnx files (default: all built in). A Python function returns (model, inputs), or a dict "
       "with some of the keys model, inputs, loss, optimizer, data and step",
       "Cases"},
      {"input", 0, kRepeated, kRun | kChoosesWork, "INPUT",
       "Describe one input of a model file, plugin or Python model, as in 1x3x224x224, "
       "mask=2x7:int64:0..2, steps=3:int or x.pt",
       "Cases"},
      {"weights", 0, kSingle, kChoosesWork | kNamesFile, "FILE",
       "Load the model's weights from a saved dict of tensors, a safetensors file or a Hugging "
       "Face folder",
       "Cases"},
      {"plugin", 0, kRepeated, kNamesProgram | kNamesFile, "LIB",
       "Load this shared library of C++ models or custom operators", "Cases"},
      {"name", 0, kSingle, kRun, "NAME", "Give the model this name in results", "Cases"},
      {"test", 't', kList, kCase, "LIST",
       "Measure inference steps (eval), training steps (train) or both (eval,train) (default: "
       "eval)",
       "Cases"},
      {"batch_size", 'b', kList, kChoosesWork, "LIST",
       "Measure each of these batch sizes (default: the model's own)", "Cases"},
      {"dim", 0, kAccumulated, kChoosesWork, "K=V",
       "Measure each of these sizes of a named input dimension, as in seq=32,128 or image=64",
       "Cases"},
      parameter_option(),
      {"threads", 0, kList, kCase, "LIST",
       "Run with each of these numbers of compute threads (default: one for each usable core)",
       "Cases"},
      device_option(),
  };
}

OptionSpecs accuracy_options() {
  return {
      {"accuracy", 0, kSwitch, kForAccuracy, "",
       "Record how far each case's output is from the output of the unmodified model in fp32",
       "Variants"},
      {"reference", 0, kSingle, kForAccuracy | kNamesProgram | kNamesFile, "FILE",
       "Measure accuracy against this model's output, or against tensors saved in this file",
       "Variants", "accuracy"},
  };
}

OptionSpecs engine_options() {
  return {{"engine", 0, kSingle, kCase, "NAME",
           "Run the model on this engine: libtorch, python or onnxruntime (default: the one that "
           "the model and backend need, or else python)",
           "Worker"},
          python_option()};
}

}  // namespace

const OptionSpecs& model_options() {
  static const OptionSpecs all = [] {
    OptionSpecs specs;
    for (const auto more : {subject_options, variant_options, placement_options, accuracy_options,
                            common_run_options, engine_options})
      specs += more();
    return specs;
  }();
  return all;
}

OptionSpecs eval_options(const std::vector<std::string>& unused) {
  OptionSpecs specs = specs_without(model_options(), kForAccuracy);
  std::erase_if(specs, [&](const OptionSpec& spec) {
    return has_item(unused, spec.key) || spec.key == "output_iter_metrics";
  });
  // A saved command names these two, but the user has no choice to make.
  return with_helps(specs, {{"test", ""}, {"metrics", ""}});
}

OptionSpec command_option() {
  return {.key = kCommandKey, .roles = kChoosesWork | kNamesProgram, .value_name = "COMMAND"};
}

bool has_role(std::string_view key, OptionRoles roles) {
  const OptionSpec* spec = find_item(model_options(), key, &OptionSpec::key);
  return spec == nullptr ? key == kCommandKey && command_option().has(roles) : spec->has(roles);
}

}  // namespace userbench
