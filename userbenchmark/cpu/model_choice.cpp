#include "userbenchmark/cpu/model_choice.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.hpp"

namespace userbench::cpu {
namespace {

ChosenModel read_model(const Value& name) {
  const std::string extension = lowercase(name.as_path().extension().string());
  if (extension != ".yaml" && extension != ".yml") {
    const std::string builtin = name.as_choice("model", builtin_model_names());
    return {.argument = builtin,
            .config = read_model_config(builtin_models_folder() / (builtin + ".yaml"))};
  }
  if (!fs::exists(name.as_path())) name.fail(fmt::format("no file {}", name.as_path().string()));
  return {.argument = name.as_path().lexically_normal(),
          .config = read_model_config(name.as_path())};
}

std::vector<Value> names_to_run(const SuiteFile& file, const Options& flags) {
  std::vector<Value> names = file.options.overridden_by(flags).all("model");
  if (names.empty()) {
    for (const SuiteFile::ModelSettings& entry : file.models) names.push_back(entry.model);
  }
  if (names.empty() || (names.size() == 1 && names.front().text == "*")) {
    names.clear();
    for (const std::string& name : builtin_model_names()) names.push_back({.text = name});
  }
  if (names.empty()) {
    throw InputError(fmt::format(
        "no built-in models in {}; restore that folder, or name a model YAML with --model",
        builtin_models_folder().string()));
  }
  return names;
}

}  // namespace

std::vector<ChosenModel> choose_models(const SuiteFile& file, const Options& flags,
                                       Problems& problems) {
  std::vector<ChosenModel> models;
  for (const Value& name : names_to_run(file, flags)) {
    ChosenModel& model = models.emplace_back();
    problems.attempt([&] { model = read_model(name); });
  }
  const auto name_of = [](const ChosenModel& model) { return model.config.name; };
  for (const SuiteFile::ModelSettings& entry : file.models) {
    problems.attempt([&] {
      // A key is a chosen model's name, or anything that --model takes.
      auto model = std::ranges::find(models, entry.model.text, name_of);
      if (model == models.end())
        model = std::ranges::find(models, read_model(entry.model).config.name, name_of);
      if (model != models.end()) model->options = entry.options;
    });
  }
  return models;
}

}  // namespace userbench::cpu
