#include "models/spec/model_config.hpp"

#include <set>

#include "base/errors.hpp"
#include "base/json.hpp"
#include "base/sequences.hpp"
#include "base/text.hpp"
#include "base/units.hpp"
#include "models/spec/external_model.hpp"
#include "models/spec/safetensors.hpp"
#include "models/spec/yaml_sections.hpp"
#include "os/files/input_file.hpp"
#include "os/input/shipped_configs.hpp"

namespace userbench {
namespace {

std::map<std::string, SizeByTest> read_dimensions(const YamlNode& node) {
  std::map<std::string, SizeByTest> dimensions;
  for (const YamlNode& entry : node.map()) {
    const std::string name = read_dimension_name(entry.key);
    if (entry.kind == YamlNode::Kind::kNull) entry.value.fail("expected its default size");
    if (entry.kind == YamlNode::Kind::kMap && entry.children.size() < 2)
      entry.value.fail("expected a size for both eval and train");
    dimensions[name] = read_size_by_test(entry);
  }
  return dimensions;
}

void check_ranks(const Architecture& architecture, const std::vector<InputSpec>& inputs,
                 const YamlNode& node) {
  if (inputs.size() != architecture.input_ranks.size()) {
    node.value.fail("{} takes {}", architecture.name,
                    format_count(architecture.input_ranks.size(), "input"));
  }
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    if (!inputs[i].file.empty())
      node.list()[i].value.fail("a saved input is for a model in a 'file'");
    if (!inputs[i].name.empty()) node.list()[i].value.fail("a built-in model takes no keywords");
    if (inputs[i].shape.size() == architecture.input_ranks[i]) continue;
    node.list()[i].value.fail("{} takes a shape of {} sizes here", architecture.name,
                              architecture.input_ranks[i]);
  }
}

void check_sizes_are_used(const YamlNode& root, const std::vector<InputSpec>& inputs) {
  if (std::ranges::none_of(inputs, &InputSpec::has_batch)) {
    const Value& place = root.require("inputs").value;
    if (std::ranges::all_of(inputs, &InputSpec::is_drawn)) {
      place.fail(
          "no shape has a 'batch' dimension, so throughput would be wrong; write one like [batch, "
          "3, 224, 224]");
    }
    if (root.find("batch_size") == nullptr)
      place.fail("add 'batch_size', to say how many samples these inputs hold");
  }
  const YamlNode* dimensions = root.find("dims");
  if (dimensions == nullptr || root.find("source") != nullptr) return;
  std::set<std::string> used;
  for_each_input(inputs, [&](const InputSpec& input) {
    for (const auto& [axis, name] : input.named_sizes) used.insert(name);
  });
  for (const YamlNode& entry : dimensions->map()) {
    if (!used.contains(lowercase(entry.key.text)))
      entry.value.fail("no input's shape uses it; use it or remove it");
  }
}

}  // namespace

std::optional<ModelFormat> format_of(const fs::path& file) {
  const std::string ending = lowercase(file.extension().string());
  if (ending == ".pt" || ending == ".pth") return ModelFormat::kScript;
  if (ending == ".ptl") return ModelFormat::kLite;
  if (ending == ".onnx") return ModelFormat::kOnnx;
  return ending == ".pt2" ? std::optional(ModelFormat::kCompiled) : std::nullopt;
}

std::string own_backend(const ModelDefinition& model) {
  if (format_of(model.file) == ModelFormat::kOnnx) return "onnxruntime";
  return format_of(model.file) == ModelFormat::kCompiled ? "aoti" : "eager";
}

ModelDefinition ModelConfig::sized_by(const Fields& settings) const {
  ModelDefinition sized = definition;
  for (const auto& [key, defaults] : dimensions)
    if (settings.contains(key)) sized.dims[key] = settings.at(key);
  for_each_input(sized.inputs, [&](InputSpec& input) {
    for (const auto& [axis, dimension] : input.named_sizes) {
      input.shape[axis] = std::get<std::int64_t>(settings.at(dimension));
      sized.dims.erase(dimension);
    }
  });
  return sized;
}

ModelConfig read_model_config(const fs::path& file) {
  const YamlNode root = read_yaml(file);
  root.allow_only({"name", "description", "architecture", "parameters", "file", "method", "source",
                   "dims", "inputs", "batch_size", "train"});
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
  if_given("dims", [&](const YamlNode& node) { config.dimensions = read_dimensions(node); });
  const Architecture* architecture = nullptr;
  problems.attempt([&] {
    if (const YamlNode* source = root.find("source")) {
      for (const char* key : {"architecture", "parameters", "file", "method"})
        if (const YamlNode* other = root.find(key)) other->value.fail("keep either it or 'source'");
      config.definition.source = read_source(source->scalar());
    } else if (root.find("file") != nullptr) {
      read_model_file(root, config.definition);
    } else {
      architecture = &read_architecture(root, config.definition);
    }
  });
  problems.attempt([&] {
    // A model that brings its own inputs brings its own batch size too.
    const bool has_own_inputs =
        root.find("source") != nullptr || format_of(config.definition.file) == ModelFormat::kOnnx;
    if (has_own_inputs && root.find("inputs") == nullptr) {
      config.batch_size.clear();
      return;
    }
    const auto names = mapped(config.dimensions, [](const auto& named) { return named.first; });
    config.definition.inputs = read_inputs(root.require("inputs"), names);
    check_sizes_are_used(root, config.definition.inputs);
    if (architecture != nullptr)
      check_ranks(*architecture, config.definition.inputs, root.require("inputs"));
  });
  if_given("batch_size",
           [&](const YamlNode& node) { config.batch_size = read_size_by_test(node); });
  if_given("train", [&](const YamlNode& node) { config.definition.train = read_train(node); });
  problems.throw_if_any();
  return config;
}

std::string read_model_name(const Value& name) {
  // A folder's name has at most 255 bytes, and a case's settings need some of them.
  constexpr std::size_t kMostCharacters = 100;
  constexpr std::size_t kMostBytes = 200;
  if (name.text.empty() || display_width(name.text) > kMostCharacters ||
      name.text.size() > kMostBytes || name.text.front() == '.' ||
      name.text.find('/') != std::string::npos || name.text != printable(name.text)) {
    name.fail(
        "'{}' cannot name a folder; use up to {} characters and {} bytes, no '/' and no leading "
        "'.'",
        name.text, kMostCharacters, kMostBytes);
  }
  // Results are UTF-8, and a case's folder must have the name that its result gives.
  return Json::parse(dump_line(name.text));
}

std::string read_dimension_name(const Value& given) {
  std::string name = lowercase(given.text);
  if (is_reserved_setting(name) || name.empty() ||
      name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_") != std::string::npos) {
    given.fail("'{}' cannot name a dimension; use letters, digits and '_', and no flag's name",
               name);
  }
  return name;
}

bool is_reserved_setting(const std::string& key) {
  constexpr std::array kReserved{"backend",  "batch",           "batch_size",     "channels_last",
                                 "fuser",    "inference_mode",  "keep_fp32",      "model",
                                 "no_ofi",   "precision",       "test",           "threads",
                                 "workload", "fused_optimizer", "loader_workers", "pin_memory"};
  return has_item(kReserved, key);
}

fs::path builtin_models_folder() { return shipped_configs() / "models"; }

std::vector<std::string> builtin_model_names() { return yaml_names_in(builtin_models_folder()); }

namespace {

std::vector<fs::path> files_of(const fs::path& path) {
  return fs::is_directory(path) ? safetensors_in(path) : std::vector{path};
}

std::string hash_of_content(const fs::path& path) {
  StableHash hash;
  std::vector<char> piece(1 << 20);
  for (const fs::path& name : files_of(path)) {
    InputFile file(name, "a model", std::numeric_limits<std::uint64_t>::max());
    while (const std::size_t size = file.read(piece)) hash.add({piece.data(), size});
  }
  return hash.text();
}

void replace_by_content(std::string& path) {
  // A matrix has many cases of one large file.
  static std::map<std::string, std::string> hashes;
  if (path.empty()) return;
  std::string key = path;
  for (const fs::path& file : files_of(path)) key += file_stamp(file);
  if (!hashes.contains(key)) hashes[key] = hash_of_content(path);
  path = hashes.at(key);
}

}  // namespace

std::string serialize_definition(const ModelDefinition& definition, bool for_training) {
  Json json = definition;
  if (!for_training) json.erase("train");
  return dump_line(json);
}

std::vector<std::string> ModelDefinition::files() const {
  std::vector<std::string> all = plugins;
  if (!file.empty()) all.push_back(file);
  if (!weights.empty())
    for (const fs::path& part : files_of(weights)) all.push_back(part);
  for_each_input(inputs, [&](const InputSpec& input) {
    if (!input.file.empty()) all.push_back(input.file);
  });
  return all;
}

std::string workload_hash(ModelDefinition definition, bool for_training,
                          const FileHashes& sources) {
  replace_by_content(definition.file);
  replace_by_content(definition.weights);
  for (std::string& plugin : definition.plugins) replace_by_content(plugin);
  for_each_input(definition.inputs, [](InputSpec& input) {
    replace_by_content(input.file);
    input.follows_model = false;
  });
  if (const auto parts = split_python_file(definition.source)) definition.source = parts->second;
  std::multiset<std::string> contents;
  for (const auto& [file, hash] : sources) contents.insert(hash);
  return stable_hash(serialize_definition(definition, for_training) +
                     join({contents.begin(), contents.end()}, ""));
}

ModelDefinition parse_definition(const std::string& text) { return Json::parse(text); }

}  // namespace userbench
