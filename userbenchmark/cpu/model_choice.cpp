#include "userbenchmark/cpu/model_choice.hpp"

#include "base/sequences.hpp"
#include "base/text.hpp"
#include "models/spec/external_model.hpp"
#include "run/options/run_options.hpp"
#include "userbenchmark/suite.hpp"

namespace userbench::cpu {
namespace {

ChosenModel read_builtin(const Value& name, const Options& options) {
  if (name.text.find(':') != std::string::npos)
    name.fail("'{}' is a Python model; add --worker scripts/python_worker.py", name.text);
  const std::string builtin = name.as_choice("model", builtin_model_names());
  ModelConfig config = read_model_config(builtin_models_folder() / (builtin + ".yaml"));
  if (const Value* size = options.find(kBuiltinBatchSize))
    for (auto& [test, batch_size] : config.batch_size) batch_size = size->as_integer(1);
  return {.flags = {{"--model", builtin}}, .config = std::move(config)};
}

ChosenModel read_model(const Value& name, const Options& options) {
  const std::string extension = lowercase(name.as_path().extension().string());
  if (extension == ".yaml" || extension == ".yml") {
    std::ignore = name.as_existing_file();
    return {.flags = {{"--model", name.as_path().lexically_normal()}},
            .config = read_model_config(name.as_path())};
  }
  if (has_item(builtin_model_names(), lowercase(name.text), lowercase))
    return read_builtin(name, options);

  const Engine worker = read_engine(options);
  const Abilities& engine = worker.abilities();
  const bool is_file = engine.can_load(extension);
  if (!is_file && format_of(name.text))
    name.fail("this worker says that it cannot load {} files; use another", extension);
  // A plugin, or an engine such as Python's, may know models that we do not.
  if (!is_file && options.find("plugin") == nullptr && !engine.can_load(kModelNames))
    return read_builtin(name, options);
  ChosenModel model{.flags = {{"--model", is_file ? name.as_path().string() : name.text}},
                    .config = external_model_config(name, is_file, options.all("input")),
                    .takes_input_flags = true};
  if (options.find("plugin") != nullptr && model.config.definition.inputs.empty()) {
    name.fail(
        "'{}' is not built in, so its inputs are unknown; add --input 1x3x224x224, or write a "
        "model YAML",
        name.text);
  }
  for (const Value& input : options.all("input")) model.flags.push_back({"--input", input.text});
  return model;
}

void apply_name_and_inputs(std::vector<ChosenModel>& models, const Options& options) {
  const Value* input = options.find("input");
  if (input != nullptr && std::ranges::all_of(models, [](const ChosenModel& model) {
        return !model.takes_input_flags && !model.flags.empty();
      })) {
    input->fail(
        "is for files, plugins and Python models; the others take their inputs from a model YAML");
  }
  const Value* name = options.find("name");
  if (name == nullptr) return;
  if (models.size() > 1) name->fail("names one model, and several are chosen");
  models.front().config.name = read_model_name(*name);
  models.front().flags.push_back({"--name", name->text});
}

/// A model's own settings may name the plugin that it is in.
Options with_own_settings(const Value& name, const SuiteFile& file, const Options& flags) {
  Options options = file.options;
  for (const SuiteFile::ModelSettings& entry : file.models)
    if (entry.model.text == name.text) options = options.overridden_by(entry.options);
  return options.overridden_by(flags);
}

std::vector<Value> names_to_run(const SuiteFile& file, const Options& flags) {
  std::vector<Value> names = file.options.overridden_by(flags).all("model");
  if (names.empty())
    for (const SuiteFile::ModelSettings& entry : file.models) names.push_back(entry.model);
  if (names.empty() || (names.size() == 1 && names.front().text == "*")) {
    names.clear();
    for (const std::string& name : builtin_model_names()) names.push_back({.text = name});
  }
  if (names.empty()) {
    throw InputError(
        "no built-in models in {}; restore that folder, or name a model YAML with --model",
        builtin_models_folder().string());
  }
  return names;
}

}  // namespace

std::vector<ChosenModel> choose_models(const SuiteFile& file, const Options& flags,
                                       Problems& problems) {
  const Options options = file.options.overridden_by(flags);
  std::vector<ChosenModel> models;
  for (const Value& name : names_to_run(file, flags)) {
    ChosenModel& model = models.emplace_back();
    problems.attempt([&] { model = read_model(name, with_own_settings(name, file, flags)); });
  }
  const auto name_of = [](const ChosenModel& model) { return model.config.name; };
  for (const SuiteFile::ModelSettings& entry : file.models) {
    problems.attempt([&] {
      // A key is anything that --model takes, or else the name of a model chosen by its file.
      const bool is_builtin = has_item(builtin_model_names(), entry.model.text);
      auto model = is_builtin ? models.end() : std::ranges::find(models, entry.model.text, name_of);
      if (model == models.end())
        model = std::ranges::find(
            models, read_model(entry.model, with_own_settings(entry.model, file, flags)).flags,
            &ChosenModel::flags);
      if (model != models.end()) model->options = entry.options;
    });
  }
  problems.attempt([&] { apply_name_and_inputs(models, options); });
  return models;
}

}  // namespace userbench::cpu
