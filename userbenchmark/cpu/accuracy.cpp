#include "userbenchmark/cpu/accuracy.hpp"

#include "base/shell.hpp"
#include "models/spec/definition_json.hpp"
#include "run/steps/outputs.hpp"
#include "userbenchmark/cpu/styles.hpp"

namespace userbench::cpu {

OptionSpecs accuracy_options() {
  using enum OptionSpec::Kind;
  using enum OptionSpec::Scope;
  return {
      {"accuracy", 0, kSwitch, kCase, "", "Record how far the output is from the stock fp32 run's",
       "Variants"},
      {"reference", 0, kSingle, kCase, "FILE",
       "From that of this model file, or these saved tensors, instead", "Variants", "accuracy"},
  };
}

void plan_accuracy_check(PlannedCase& planned, const ModelDefinition& model,
                         const Options& options) {
  const Value* file = options.find("reference");
  if (options.find("accuracy") != nullptr ? !options.is_on("accuracy") : file == nullptr) return;
  const bool trains = to_text(planned.load.settings.at("test")) == "train";
  const bool is_fp32 = to_text(planned.load.settings.at("precision")) == "fp32";
  AccuracyCheck check{.name = "the stock fp32 run",
                      .reference = planned.load,
                      .steps = steps_before_outputs(trains),
                      .tolerance = is_fp32 ? kFloat32Tolerance : kReducedTolerance};
  for (const OptionSpec& style : style_options()) check.reference.settings.erase(style.key);
  check.reference.settings["precision"] = "fp32";
  planned.command += " --accuracy";
  if (file != nullptr) {
    if (!format_of(file->text)) file->fail("expected a .pt, .ptl or .pt2 file");
    check.name = file->as_path().string();
    check.reference.suite = "cpu_reference";
    check.reference.definition = serialize_definition({.inputs = model.inputs,
                                                       .train = model.train,
                                                       .file = file->as_existing_file(),
                                                       .method = model.method,
                                                       .plugins = model.plugins},
                                                      trains);
    planned.command += " --reference " + shell_quote(check.name);
  }
  planned.accuracy = std::move(check);
}

}  // namespace userbench::cpu
