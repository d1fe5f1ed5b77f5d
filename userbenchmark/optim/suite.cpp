#include <fmt/format.h>

#include "base/sequences.hpp"
#include "run/planning/model_choice.hpp"
#include "userbenchmark/microbenchmark/planning.hpp"

namespace userbench::optim {
namespace {

OptionSpec model_option() {
  return {"model",
          'm',
          kList,
          kRun | kChoosesWork,
          "LIST",
          "Use the parameters of these built-in models, model YAMLs or TorchScript files (default: "
          "resnet18)",
          "Cases"};
}

std::vector<std::string> read_optimizers(const Options& options) {
  const std::vector<std::string> all{"sgd",   "sgd_momentum", "adagrad", "adam",
                                     "adamw", "rmsprop",      "lbfgs"};
  std::vector<std::string> chosen = mapped(options.all("optimizer"), [&](const Value& name) {
    return name.as_choice("optimizer", all);
  });
  return chosen.empty() ? all : chosen;
}

ModelDefinition definition_of(const ModelConfig& model, const Options& options) {
  Fields sizes;
  for (const auto& [name, by_test] : model.dimensions) sizes[name] = by_test.at("train");
  ModelDefinition definition = model.sized_by(sizes);
  for (const Value& plugin : options.all("plugin"))
    definition.plugins.push_back(plugin.as_existing_file());
  return definition;
}

std::vector<Microbenchmark> cases(const Options& given) {
  Options options = given;
  if (options.find("model") == nullptr) options.add(model_option(), {"resnet18"});
  Problems problems;
  const std::vector<ChosenModel> models = choose_models({}, options, problems);
  std::vector<std::string> optimizers;
  problems.attempt([&] { optimizers = read_optimizers(options); });
  problems.throw_if_any();

  std::vector<Microbenchmark> all;
  for (ChosenModel model : models) {
    if (model.is_python) {
      options.find("model")->fail(
          "this suite times LibTorch's optimizers, so it needs a .pt file; save one with "
          "'userbench "
          "export-model'");
    }
    for (const Value& plugin : options.all("plugin"))
      model.flags.push_back({"--plugin", plugin.as_path()});
    for (const std::string& optimizer : optimizers) {
      all.push_back({{.name = fmt::format("{}-{}", model.config.name, optimizer),
                      .flags = model.flags,
                      .model = definition_of(model.config, options)},
                     {.model = model.config.name, .others = {{"optimizer", optimizer}}}});
      all.back().subject.flags.push_back({"--optimizer", optimizer});
    }
  }
  return all;
}

}  // namespace

// NOLINTNEXTLINE(misc-use-internal-linkage): registry.cpp declares it.
Suite suite() {
  return as_suite({"optim",
                   "Time the step of each LibTorch optimizer on a model's parameters",
                   {model_option(),
                    {"optimizer", 0, kList, kCase, "LIST",
                     "Time these optimizers: sgd, sgd_momentum, adagrad, adam, adamw, rmsprop or "
                     "lbfgs (default: all)",
                     "Cases"},
                    {"input", 0, kRepeated, kRun, "SHAPE",
                     "Describe an input of a model file or a plugin's model, as for 'run cpu', "
                     "such as 1x3x224x224",
                     "Cases"},
                    {"plugin", 0, kRepeated, kRun, "LIB",
                     "Load this shared library of C++ models or custom operators", "Cases"}},
                   {.budget_s = 1, .number = 3},
                   cases});
}

}  // namespace userbench::optim
