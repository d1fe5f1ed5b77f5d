#include "models/spec/yaml_sections.hpp"

#include "base/sequences.hpp"
#include "base/text.hpp"

namespace userbench {
namespace {

std::vector<Value> read_list(const YamlNode& node) {
  std::vector<Value> values = node.values();
  if (values.empty()) node.value.fail("expected at least one value");
  return values;
}

ParameterValue read_parameter(const ParameterSpec& spec, const YamlNode& node) {
  // Layers need a limit: one huge tensor is refused at once, but layers fill the memory bit by bit.
  constexpr int kMostLayers = 10'000;
  const int highest = spec.name == "layers" ? kMostLayers : std::numeric_limits<int>::max();
  if (std::holds_alternative<std::int64_t>(spec.fallback))
    return node.scalar().as_integer(spec.lowest, highest);
  if (std::holds_alternative<std::string>(spec.fallback))
    return node.scalar().as_choice(spec.name, spec.choices);
  if (std::holds_alternative<double>(spec.fallback)) {
    const double number = node.scalar().as_number();
    if (!(number > 0)) node.value.fail("must be above 0");
    return number;
  }
  Sizes sizes;
  for (const Value& item : read_list(node)) sizes.push_back(item.as_integer(spec.lowest, highest));
  return sizes;
}

void check_parameters(const Architecture& architecture, const Parameters& parameters,
                      const YamlNode& given) {
  const auto first = std::ranges::find(architecture.parameters, true, &ParameterSpec::is_column);
  for (const ParameterSpec& spec : architecture.parameters) {
    if (!spec.is_column ||
        parameters.sizes(spec.name).size() == parameters.sizes(first->name).size())
      continue;
    given.require(spec.name).value.fail("expected {} values, as '{}' has",
                                        parameters.sizes(first->name).size(), first->name);
  }
  if (parameters.values.contains("block") && parameters.word("block") == "basic") {
    for (const char* key : {"groups", "width_per_group"})
      if (const YamlNode* node = given.find(key)) node->value.fail("is for 'block: bottleneck'");
  }
  if (parameters.values.contains("heads") &&
      parameters.size("width") % parameters.size("heads") != 0) {
    given.require("heads").value.fail("must divide the width, {}", parameters.size("width"));
  }
  if (!parameters.values.contains("kv_heads")) return;
  if (parameters.size("heads") % parameters.size("kv_heads") != 0)
    given.require("kv_heads").value.fail("must divide the heads, {}", parameters.size("heads"));
  if (parameters.size("width") / parameters.size("heads") % 2 != 0)
    given.require("heads").value.fail("must leave each head an even width, for rotary positions");
}

OptimizerSpec read_optimizer(const YamlNode& node) {
  OptimizerSpec optimizer;
  optimizer.name =
      node.require("name").scalar().as_choice("optimizer", {"sgd", "adam", "adamw", "rmsprop"});
  const bool is_adam = optimizer.name.starts_with("adam");
  node.allow_only({"name", "lr", "weight_decay", is_adam ? "betas" : "momentum"});
  // These are PyTorch's defaults.
  if (is_adam) optimizer.lr = 1e-3;
  if (optimizer.name == "adamw") optimizer.weight_decay = 0.01;
  for (auto [key, rate] : {std::pair{"lr", &optimizer.lr},
                           {"weight_decay", &optimizer.weight_decay},
                           {"momentum", &optimizer.momentum}}) {
    const YamlNode* given = node.find(key);
    if (given == nullptr) continue;
    *rate = given->scalar().as_number();
    if (*rate < 0) given->value.fail("cannot be negative");
  }
  if (const YamlNode* betas = node.find("betas")) {
    std::tie(optimizer.betas[0], optimizer.betas[1]) = read_two_numbers(*betas);
    if (std::ranges::min(optimizer.betas) < 0 || std::ranges::max(optimizer.betas) >= 1)
      betas->value.fail("each must be from 0 to below 1");
  }
  return optimizer;
}

}  // namespace

std::pair<double, double> read_two_numbers(const YamlNode& node) {
  const std::vector<Value> values = node.values();
  if (values.size() != 2) node.value.fail("expected two numbers, such as [0, 1]");
  return {values[0].as_number(), values[1].as_number()};
}

const Architecture& read_architecture(const YamlNode& root, ModelDefinition& definition) {
  if (const YamlNode* method = root.find("method"))
    method->value.fail("is for a model in a 'file'");
  std::vector<std::string> names = mapped(architectures(), &Architecture::name);
  definition.architecture = root.require("architecture").scalar().as_choice("architecture", names);
  const Architecture& architecture =
      *std::ranges::find(architectures(), definition.architecture, &Architecture::name);

  const YamlNode none{.value = root.require("architecture").value};
  const YamlNode& given = root.find("parameters") == nullptr ? none : root.require("parameters");
  std::vector<std::string> keys = mapped(architecture.parameters, &ParameterSpec::name);
  given.allow_only(keys);
  for (const ParameterSpec& spec : architecture.parameters) {
    const YamlNode* node = spec.is_required() ? &given.require(spec.name) : given.find(spec.name);
    definition.parameters.values[spec.name] =
        node == nullptr ? spec.fallback : read_parameter(spec, *node);
  }
  check_parameters(architecture, definition.parameters, given);
  return architecture;
}

void read_model_file(const YamlNode& root, ModelDefinition& definition) {
  for (const char* key : {"architecture", "parameters"}) {
    if (const YamlNode* node = root.find(key))
      node->value.fail("is for a built-in model; keep either it or 'file'");
  }
  const Value& file = root.require("file").scalar();
  if (!format_of(file.text)) file.fail("expected a .pt, .ptl, .pt2 or .onnx file");
  definition.file = file.as_existing_file();
  const YamlNode* method = root.find("method");
  if (method == nullptr) return;
  definition.method = method->scalar().text;
  if (format_of(file.text) >= ModelFormat::kCompiled)
    method->value.fail("a .pt2 or .onnx file has only what was exported; remove it");
}

SizeByTest read_size_by_test(const YamlNode& node) {
  if (node.kind == YamlNode::Kind::kScalar)
    return {{"eval", node.value.as_integer(1)}, {"train", node.value.as_integer(1)}};
  node.allow_only({"eval", "train"});
  SizeByTest sizes = ModelConfig{}.batch_size;
  for (auto& [test, size] : sizes)
    if (const YamlNode* given = node.find(test)) size = given->scalar().as_integer(1);
  return sizes;
}

TrainSpec read_train(const YamlNode& node) {
  node.allow_only({"loss", "optimizer"});
  TrainSpec train;
  if (const YamlNode* loss = node.find("loss"))
    train.loss = loss->scalar().as_choice("loss", {"cross_entropy", "mse", "bce"});
  if (const YamlNode* optimizer = node.find("optimizer"))
    train.optimizer = read_optimizer(*optimizer);
  return train;
}

}  // namespace userbench
