#include <fmt/format.h>

#include "base/json.hpp"
#include "base/text.hpp"
#include "base/text_table.hpp"
#include "cli/commands.hpp"
#include "models/spec/model_config.hpp"
#include "os/console.hpp"
#include "os/input/shipped_configs.hpp"
#include "results/documents.hpp"
#include "userbenchmark/suite.hpp"

namespace userbench::cli {
namespace {

constexpr auto kLeft = TextTable::Align::kLeft;

std::string list_models(Json& entries) {
  TextTable table({{"Model", kLeft},
                   {"Eval batch"},
                   {"Train batch"},
                   {"Dimensions", kLeft},
                   {"Description", kLeft}});
  for (const std::string& name : builtin_model_names()) {
    const ModelConfig model = read_model_config(builtin_models_folder() / (name + ".yaml"));
    std::vector<std::string> dimensions;
    dimensions.reserve(model.dimensions.size());
    for (const auto& [key, sizes] : model.dimensions)
      dimensions.push_back(fmt::format("{}={}", key, sizes.at("eval")));
    table.add_row({model.name, fmt::to_string(model.batch_size.at("eval")),
                   fmt::to_string(model.batch_size.at("train")), join(dimensions, " "),
                   model.description});
    entries.push_back({{"name", model.name},
                       {"description", model.description},
                       {"batch_size", model.batch_size},
                       {"dims", model.dimensions}});
  }
  return table.fitted(terminal_width()).render();
}

std::string list_suites(Json& entries) {
  TextTable table({{"Suite", kLeft}, {"Description", kLeft}});
  for (const Suite& suite : suites()) {
    table.add_row({suite.name, suite.description});
    entries.push_back({{"name", suite.name}, {"description", suite.description}});
  }
  return fmt::format("{}\nConfigs for -c: {}\n", table.fitted(terminal_width()).render(),
                     join(yaml_names_in(shipped_configs()), ", "));
}

}  // namespace

int list_command(const Words& words) {
  const std::optional<Flags> flags =
      parse_command({.usage = "list [models|suites]",
                     .description = "List the built-in models and the suites that can run.",
                     .options = {json_option()},
                     .most_operands = 1},
                    words);
  if (!flags) return kExitOk;
  const std::string only =
      flags->operands.empty()
          ? ""
          : Value{flags->operands.front(), "list"}.as_choice("topic", {"models", "suites"});

  Json json{{"schema_version", kSchemaVersion}};
  std::vector<std::string> sections;
  if (only != "suites") sections.push_back(list_models(json["models"] = Json::array()));
  if (only != "models") sections.push_back(list_suites(json["suites"] = Json::array()));
  emit(flags->options, join(sections, "\n"), dump_document(json));
  return kExitOk;
}

}  // namespace userbench::cli
