#include "models/spec/definition_json.hpp"

#include "base/json.hpp"
#include "base/text.hpp"

namespace userbench {
namespace {

constexpr auto kOptionalTexts =
    std::to_array<std::pair<const char*, std::string ModelDefinition::*>>(
        {{"architecture", &ModelDefinition::architecture},
         {"source", &ModelDefinition::source},
         {"file", &ModelDefinition::file},
         {"method", &ModelDefinition::method},
         {"weights", &ModelDefinition::weights}});

void replace_by_content(std::string& path) {
  // A matrix has many cases of one large file.
  static std::map<std::string, std::string> hashes;
  if (path.empty()) return;
  if (!hashes.contains(path)) hashes[path] = stable_hash(read_file(path));
  path = hashes.at(path);
}

ParameterValue parse_parameter(const Json& json) {
  if (json.is_array()) return json.get<Sizes>();
  if (json.is_string()) return json.get<std::string>();
  return json.get<std::int64_t>();
}

}  // namespace

std::string serialize_definition(const ModelDefinition& definition, bool for_training) {
  Json json = Json::object();
  for (const auto& [key, member] : kOptionalTexts) {
    if (definition.*member != ModelDefinition{}.*member) json[key] = definition.*member;
  }
  if (!definition.plugins.empty()) json["plugins"] = definition.plugins;
  for (const auto& [name, value] : definition.parameters.values) {
    json["parameters"][name] = std::visit([](const auto& held) { return Json(held); }, value);
  }
  for (const InputSpec& input : definition.inputs) {
    json["inputs"].push_back({{"shape", input.shape}, {"dtype", input.dtype}});
    if (!input.file.empty()) json["inputs"].back()["file"] = input.file;
    if (input.range) json["inputs"].back()["range"] = *input.range;
    if (input.fill) json["inputs"].back()["fill"] = *input.fill;
  }
  if (for_training) {
    const OptimizerSpec& optimizer = definition.train.optimizer;
    json["train"] = {{"loss", definition.train.loss},
                     {"optimizer",
                      {{"name", optimizer.name},
                       {"lr", optimizer.lr},
                       {"momentum", optimizer.momentum},
                       {"weight_decay", optimizer.weight_decay}}}};
    if (optimizer.betas != OptimizerSpec{}.betas)
      json["train"]["optimizer"]["betas"] = optimizer.betas;
  }
  return dump_line(json);
}

std::string workload_hash(ModelDefinition definition, bool for_training) {
  replace_by_content(definition.file);
  replace_by_content(definition.weights);
  for (std::string& plugin : definition.plugins) replace_by_content(plugin);
  for (InputSpec& input : definition.inputs) replace_by_content(input.file);
  return stable_hash(serialize_definition(definition, for_training));
}

ModelDefinition parse_definition(const std::string& text) {
  const Json json = Json::parse(text);
  ModelDefinition definition;
  for (const auto& [key, member] : kOptionalTexts) read_member(json, key, definition.*member);
  read_member(json, "plugins", definition.plugins);
  const Json parameters = json.value("parameters", Json::object());
  for (const auto& [name, value] : parameters.items()) {
    definition.parameters.values[name] = parse_parameter(value);
  }
  for (const Json& input : json.value("inputs", Json::array())) {
    definition.inputs.push_back(
        {.shape = input.at("shape"),
         .dtype = input.at("dtype"),
         .range = optional_member<std::pair<double, double>>(input, "range"),
         .fill = optional_member<double>(input, "fill"),
         .file = input.value("file", "")});
  }
  if (const auto train = json.find("train"); train != json.end()) {
    const Json& optimizer = train->at("optimizer");
    definition.train = {.loss = train->at("loss"),
                        .optimizer = {.name = optimizer.at("name"),
                                      .lr = optimizer.at("lr"),
                                      .momentum = optimizer.at("momentum"),
                                      .weight_decay = optimizer.at("weight_decay")}};
    read_member(optimizer, "betas", definition.train.optimizer.betas);
  }
  return definition;
}

}  // namespace userbench
