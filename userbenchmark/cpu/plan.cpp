#include "userbenchmark/cpu/plan.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "base/shell.hpp"
#include "models/spec/definition_json.hpp"
#include "models/spec/input_size.hpp"
#include "run/options/run_options.hpp"
#include "run/plan_limit.hpp"
#include "userbenchmark/cpu/accuracy.hpp"
#include "userbenchmark/cpu/matrix.hpp"
#include "userbenchmark/cpu/model_choice.hpp"
#include "userbenchmark/cpu/refusals.hpp"
#include "userbenchmark/cpu/styles.hpp"

namespace userbench::cpu {
namespace {

PlannedCase plan_case(PlannedCase planned, const ChosenModel& model, const Fields& settings,
                      const LaunchChoice& launch, const std::set<std::string>& id_keys,
                      const Options& options) {
  const auto setting = [&](const std::string& key) { return to_text(settings.at(key)); };
  planned.id = fmt::format("{}-{}", setting("model"), setting("test"));
  for (const std::string& key : id_keys) {
    if (settings.contains(key) || key == "allocator") {
      planned.id +=
          fmt::format("-{}={}", key, settings.contains(key) ? setting(key) : kSystemAllocator);
    }
  }
  planned.launch = launch.launch;
  planned.warnings = launch.warnings;
  ModelDefinition definition = model.config.sized_by(settings);
  require_possible_inputs(definition, std::get<std::int64_t>(settings.at("batch_size")),
                          planned.id);
  const Value* weights = options.find("weights");
  if (weights != nullptr && !definition.file.empty())
    weights->fail("is for built-in models and plugins'; a file has its own");
  if (weights != nullptr) definition.weights = weights->as_existing_file();
  for (const Value& plugin : options.all("plugin"))
    definition.plugins.push_back(plugin.as_existing_file());
  const bool trains = setting("test") == "train";
  planned.load = {
      .suite = "cpu", .settings = settings, .definition = serialize_definition(definition, trains)};
  planned.workload = workload_hash(definition, trains);
  planned.command =
      fmt::format("userbench run cpu {} --test {} --batch-size {} --threads {}", model.flags,
                  setting("test"), setting("batch_size"), setting("threads"));
  for (const auto& [name, sizes] : model.config.dimensions) {
    if (settings.at(name) != Scalar(sizes.at(setting("test"))))
      planned.command += fmt::format(" --dim {}={}", name, setting(name));
  }
  if (weights != nullptr)
    planned.command += " --weights " + shell_quote(weights->as_path().string());
  for (const Value& plugin : options.all("plugin"))
    planned.command += " --plugin " + shell_quote(plugin.as_path().string());
  plan_accuracy_check(planned, definition, options);
  planned.command += style_flags(settings) + launch.flags + reproducing_flags(planned, options);
  return planned;
}

/// One for each subgroup of the file, or just one.
std::vector<Options> variants_of(const ChosenModel& model, const SuiteFile& file,
                                 const Options& flags) {
  std::vector<Options> variants = file.variants.empty() ? std::vector{Options{}} : file.variants;
  for (Options& variant : variants)
    variant = file.options.overridden_by(variant).overridden_by(model.options).overridden_by(flags);
  return variants;
}

void require_plannable_models(const std::vector<ChosenModel>& models, const SuiteFile& file,
                              const Options& flags, Problems& problems) {
  require_plannable(static_cast<double>(models.size() * file.variants.size()));
  double cases = 0;
  for (const ChosenModel& model : models) {
    for (const Options& variant : variants_of(model, file, flags))
      problems.attempt([&] { cases += matrix_size(model.config, variant); });
  }
  require_plannable(cases);
}

}  // namespace

OptionSpecs options() {
  using enum OptionSpec::Kind;
  using enum OptionSpec::Scope;
  OptionSpecs specs{
      {"model", 'm', kList, kRun, "LIST",
       "Built-in models, model YAMLs, or .pt, .ptl and .pt2 files (default: all built in)",
       "Cases"},
      {"input", 0, kRepeated, kRun, "SHAPE",
       "An input of a file, plugin or Python model, as 1x3x224x224[:dtype]", "Cases"},
      {"weights", 0, kSingle, kCase, "FILE", "A dict of tensors for a built-in model", "Cases"},
      {"plugin", 0, kRepeated, kCase, "LIB", "A library of C++ models or custom operators",
       "Cases"},
      {"name", 0, kSingle, kRun, "NAME", "The model's name in results", "Cases"},
      {"test", 't', kList, kCase, "LIST", "eval, train, or eval,train (default: eval)", "Cases"},
      {"batch_size", 'b', kList, kCase, "LIST", "Batch sizes (default: the model's own)", "Cases"},
      {"dim", 0, kAccumulated, kCase, "K=V",
       "Sizes of a named dimension, as seq=32,128 or image=64", "Cases"},
      {"threads", 0, kList, kCase, "LIST", "Compute threads (default: one for each usable core)",
       "Cases"},
      {"device", 'd', kList, kCase, "LIST", "Only cpu", "Cases"},
  };
  std::ranges::copy(style_options(), std::back_inserter(specs));
  std::ranges::copy(launch_options(), std::back_inserter(specs));
  std::ranges::copy(accuracy_options(), std::back_inserter(specs));
  std::ranges::copy(refused_options(), std::back_inserter(specs));
  return specs;
}

std::vector<PlannedCase> plan_cases(const SuiteFile& file, const Options& flags,
                                    Problems& problems) {
  std::vector<PlannedCase> cases;
  // A mistake under a model that is not chosen today would otherwise wait for the night that it is.
  for (const SuiteFile::ModelSettings& entry : file.models) {
    read_case_options(entry.options, problems);
    const Options variant = file.variants.empty() ? Options{} : file.variants.front();
    problems.attempt([&] {
      const Options own =
          file.options.overridden_by(variant).overridden_by(entry.options).overridden_by(flags);
      settings_matrix({}, own, read_launches(own).front());
    });
  }
  std::set<std::string> dimensions;
  const std::vector<ChosenModel> models = choose_models(file, flags, problems);
  require_plannable_models(models, file, flags, problems);
  for (const ChosenModel& model : models) {
    const std::vector<Options> variants = variants_of(model, file, flags);
    std::set<std::string> own;
    for (const auto& [name, sizes] : model.config.dimensions) own.insert(name);
    dimensions.insert(own.begin(), own.end());
    problems.attempt([&] { require_known_dimensions(model.options, own); });
    for (const Options& variant : variants) {
      refuse_impossible(variant, problems);
      const PlannedCase common = read_case_options(variant, problems);
      problems.attempt([&] {
        const std::set<std::string> id_keys = keys_in_id(model.config, variants);
        for (const LaunchChoice& launch : read_launches(variant)) {
          for (const Fields& settings : settings_matrix(model.config, variant, launch))
            cases.push_back(plan_case(common, model, settings, launch, id_keys, variant));
        }
      });
    }
  }
  // A suite's own may be for models that --model has left out.
  problems.attempt([&] { require_known_dimensions(flags, dimensions); });
  if (flags.find("model") == nullptr)
    problems.attempt([&] { require_known_dimensions(file.options, dimensions); });
  return cases;
}

}  // namespace userbench::cpu
