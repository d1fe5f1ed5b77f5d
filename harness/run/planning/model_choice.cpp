#include "run/planning/model_choice.hpp"

#include "base/sequences.hpp"
#include "base/text.hpp"
#include "models/spec/external_model.hpp"
#include "run/options/run_options.hpp"
#include "run/planning/resolver.hpp"

namespace userbench {
namespace {

ChosenModel read_builtin(const Value& name) {
  const std::string builtin = name.as_choice("model", builtin_model_names());
  return {.flags = {{"--model", builtin}},
          .config = read_model_config(builtin_models_folder() / (builtin + ".yaml")),
          .is_shipped = true};
}

/// Returns --input as it reads from the current folder, where it may name a saved file.
std::string input_as_given(const Value& given, const InputSpec& input) {
  if (input.file.empty() || given.folder.empty()) return given.text;
  return (input.name.empty() ? "" : input.name + '=') + fs::proximate(input.file).string();
}

ChosenModel read_external(const Value& name, const Options& options) {
  const std::string extension = lowercase(name.as_path().extension().string());
  const bool is_python = names_python_model(name.text, options);
  const Engine engine = loading_engine(options, format_of(name.text) ? name.text : "", is_python);
  const bool is_file = format_of(name.text) || engine.abilities().can_load(extension);
  if (is_file && !engine.is_python() && !engine.abilities().can_load(extension))
    name.fail("this worker says that it cannot load {} files; use another", extension);
  // A plugin, or an engine such as Python's, may know models that we do not.
  if (!is_file && !is_python && options.find("plugin") == nullptr &&
      !engine.abilities().can_load(kModelNames))
    return read_builtin(name);
  const std::vector<Value> inputs = options.all("input");
  ChosenModel model{
      .flags = {{"--model", is_file ? name.as_path().string() : source_as_given(name)}},
      .config = external_model_config(name, is_file, inputs),
      .takes_input_flags = true};
  for (std::size_t index = 0; index < inputs.size(); ++index) {
    model.flags.push_back(
        {"--input", input_as_given(inputs[index], model.config.definition.inputs[index])});
  }
  return model;
}

ChosenModel read_model(const Value& name, const Options& options) {
  if (has_item(builtin_model_names(), lowercase(name.text), lowercase)) return read_builtin(name);
  const std::string extension = lowercase(name.as_path().extension().string());
  const bool is_yaml = extension == ".yaml" || extension == ".yml";
  ChosenModel model;
  if (is_yaml) {
    std::ignore = name.as_existing_file();
    model.flags = {{"--model", name.as_path().lexically_normal()}};
    model.config = read_model_config(name.as_path());
  } else {
    model = read_external(name, options);
  }
  const ModelDefinition& definition = model.config.definition;
  model.is_python = !definition.source.empty() && names_python_model(definition.source, options);
  const bool needs_inputs = definition.file.empty()
                                ? !model.is_python && options.find("plugin") != nullptr
                                : format_of(definition.file) != ModelFormat::kOnnx;
  if (needs_inputs && definition.inputs.empty()) model.lacks_inputs = name;
  // Only a model's callable, or its ONNX graph, knows which dimensions it takes.
  const bool has_own_dimensions =
      model.is_python || format_of(definition.file) == ModelFormat::kOnnx;
  for (const Value& size :
       has_own_dimensions && !is_yaml ? options.all("dim") : std::vector<Value>{}) {
    model.config.dimensions[read_dimension_name({size.as_assignment().first, size.origin})] = {
        {"eval", 0}, {"train", 0}};
  }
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

bool names_python_model(const std::string& name, const Options& options) {
  if (split_python_file(name) || name.ends_with(".py")) return true;
  if (format_of(name)) return false;
  const Engine engine = read_engine(options);
  if (engine.named == Engine::Kind::kPython) return true;
  if (options.find("plugin") != nullptr) return false;
  return name.find(':') != std::string::npos || engine.abilities().can_load(kModelNames);
}

Engine loading_engine(const Options& options, const fs::path& file, bool is_python_model) {
  Engine engine = read_engine(options);
  engine.kind =
      engine_for(file, is_python_model || (file.empty() && engine.named == Engine::Kind::kPython));
  return engine;
}

void require_inputs(const ChosenModel& model) {
  if (!model.lacks_inputs) return;
  const Value& name = *model.lacks_inputs;
  name.fail("{}; add --input 1x3x224x224, or write a model YAML",
            model.config.definition.file.empty()
                ? fmt::format("'{}' is not built in, so its inputs are unknown", name.text)
                : fmt::format("the inputs of {} are unknown", name.text));
}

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

}  // namespace userbench
