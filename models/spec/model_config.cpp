#include "models/spec/model_config.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/errors.hpp"
#include "base/text.hpp"
#include "config/suite_file.hpp"
#include "config/yaml.hpp"

namespace userbench {
namespace {

std::vector<Value> read_list(const YamlNode& node) {
  std::vector<Value> values = node.values();
  if (values.empty()) node.value.fail("expected at least one value");
  return values;
}

ParameterValue read_parameter(const ParameterSpec& spec, const YamlNode& node) {
  if (std::holds_alternative<std::int64_t>(spec.fallback)) return node.scalar().as_integer(1);
  if (std::holds_alternative<std::string>(spec.fallback))
    return node.scalar().as_choice(spec.name, spec.choices);
  Sizes sizes;
  for (const Value& item : read_list(node)) sizes.push_back(item.as_integer(1));
  return sizes;
}

void read_architecture(const YamlNode& root, ModelDefinition& definition) {
  std::vector<std::string> names;
  for (const Architecture& known : architectures()) names.push_back(known.name);
  definition.architecture = root.require("architecture").scalar().as_choice("architecture", names);
  const Architecture& architecture =
      *std::ranges::find(architectures(), definition.architecture, &Architecture::name);

  const YamlNode* given = root.find("parameters");
  std::vector<std::string> keys;
  for (const ParameterSpec& spec : architecture.parameters) {
    const YamlNode* node = given == nullptr ? nullptr : given->find(spec.name);
    definition.parameters.values[spec.name] =
        node == nullptr ? spec.fallback : read_parameter(spec, *node);
    keys.push_back(spec.name);
  }
  if (given != nullptr) given->allow_only(keys);
}

InputSpec read_input(const YamlNode& node) {
  node.allow_only({"shape", "dtype"});
  InputSpec input;
  for (const Value& size : read_list(node.require("shape"))) {
    if (parse_number(trim(size.text))) {
      input.shape.push_back(size.as_integer(1));
    } else if (size.as_choice("dimension", {"batch"}) == "batch") {
      input.shape.push_back(kBatchDimension);
    }
  }
  if (const YamlNode* dtype = node.find("dtype"))
    input.dtype = dtype->scalar().as_choice("dtype", {"float32"});
  return input;
}

std::vector<InputSpec> read_inputs(const YamlNode& node) {
  std::vector<InputSpec> inputs;
  for (const YamlNode& item : node.list()) inputs.push_back(read_input(item));
  if (std::ranges::none_of(inputs, [](const InputSpec& input) {
        return std::ranges::count(input.shape, kBatchDimension) > 0;
      })) {
    node.value.fail(
        "no shape has a 'batch' dimension, so throughput would be wrong; write one like [batch, 3, "
        "224, 224]");
  }
  return inputs;
}

void read_batch_sizes(const YamlNode& node, std::map<std::string, int>& by_test) {
  const bool same_for_both = node.kind == YamlNode::Kind::kScalar;
  if (!same_for_both) node.allow_only({"eval", "train"});
  for (auto& [test, size] : by_test) {
    if (const YamlNode* given = same_for_both ? &node : node.find(test))
      size = given->scalar().as_integer(1);
  }
}

OptimizerSpec read_optimizer(const YamlNode& node) {
  OptimizerSpec optimizer;
  optimizer.name = node.require("name").scalar().as_choice("optimizer", {"sgd", "adam"});
  std::vector<std::string> keys{"name"};
  const auto read_rate = [&](const char* key, double& rate) {
    keys.emplace_back(key);
    const YamlNode* given = node.find(key);
    if (given == nullptr) return;
    rate = given->scalar().as_number();
    if (rate < 0) given->value.fail("cannot be negative");
  };
  if (optimizer.name == "sgd") {
    read_rate("momentum", optimizer.momentum);
  } else {
    optimizer.lr = 1e-3;
  }
  read_rate("lr", optimizer.lr);
  read_rate("weight_decay", optimizer.weight_decay);
  node.allow_only(keys);
  return optimizer;
}

TrainSpec read_train(const YamlNode& node) {
  node.allow_only({"loss", "optimizer"});
  TrainSpec train;
  if (const YamlNode* loss = node.find("loss"))
    train.loss = loss->scalar().as_choice("loss", {"cross_entropy"});
  if (const YamlNode* optimizer = node.find("optimizer"))
    train.optimizer = read_optimizer(*optimizer);
  return train;
}

}  // namespace

ModelConfig read_model_config(const fs::path& file) {
  const YamlNode root = read_yaml(file);
  root.allow_only(
      {"name", "description", "architecture", "parameters", "inputs", "batch_size", "train"});
  ModelConfig config;
  Problems problems;
  const auto if_given = [&](const char* key, const auto& read) {
    if (const YamlNode* node = root.find(key)) problems.attempt([&] { read(*node); });
  };
  problems.attempt([&] {
    const YamlNode* name = root.find("name");
    config.name = read_model_name(name == nullptr ? Value{file.stem(), file} : name->scalar());
  });
  if_given("description", [&](const YamlNode& node) { config.description = node.scalar().text; });
  problems.attempt([&] { read_architecture(root, config.definition); });
  problems.attempt([&] { config.definition.inputs = read_inputs(root.require("inputs")); });
  if_given("batch_size", [&](const YamlNode& node) { read_batch_sizes(node, config.batch_size); });
  if_given("train", [&](const YamlNode& node) { config.definition.train = read_train(node); });
  problems.throw_if_any();
  return config;
}

std::string read_model_name(const Value& name) {
  constexpr std::size_t kLongest = 100;
  if (name.text.empty() || name.text.size() > kLongest || name.text.front() == '.' ||
      name.text.find('/') != std::string::npos || name.text != printable(name.text)) {
    name.fail(
        fmt::format("'{}' cannot name a folder; use up to {} characters, no '/' and no leading '.'",
                    name.text, kLongest));
  }
  return name.text;
}

fs::path builtin_models_folder() { return shipped_configs() / "models"; }

std::vector<std::string> builtin_model_names() { return yaml_names_in(builtin_models_folder()); }

}  // namespace userbench
