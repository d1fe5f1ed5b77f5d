#include "models/spec/definition_json.hpp"

#include "base/json.hpp"

namespace userbench {
namespace {

ParameterValue parse_parameter(const Json& json) {
  if (json.is_array()) return json.get<Sizes>();
  if (json.is_string()) return json.get<std::string>();
  return json.get<std::int64_t>();
}

}  // namespace

std::string serialize_definition(const ModelDefinition& definition, bool for_training) {
  Json json = definition.source.empty() ? Json{{"architecture", definition.architecture}}
                                        : Json{{"source", definition.source}};
  for (const auto& [name, value] : definition.parameters.values) {
    json["parameters"][name] = std::visit([](const auto& held) { return Json(held); }, value);
  }
  for (const InputSpec& input : definition.inputs) {
    json["inputs"].push_back({{"shape", input.shape}, {"dtype", input.dtype}});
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

ModelDefinition parse_definition(const std::string& text) {
  const Json json = Json::parse(text);
  if (json.contains("source")) return {.source = json.at("source")};
  ModelDefinition definition{.architecture = json.at("architecture")};
  for (const auto& [name, value] : json.at("parameters").items()) {
    definition.parameters.values[name] = parse_parameter(value);
  }
  for (const Json& input : json.at("inputs")) {
    definition.inputs.push_back(
        {.shape = input.at("shape"),
         .dtype = input.at("dtype"),
         .range = optional_member<std::pair<double, double>>(input, "range"),
         .fill = optional_member<double>(input, "fill")});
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
