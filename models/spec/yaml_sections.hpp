#pragma once

#include "models/spec/model_config.hpp"
#include "os/input/yaml.hpp"

// The sections of a model YAML. Each throws an InputError that names the line.
namespace userbench {

/// `architecture` and its `parameters`.
const Architecture& read_architecture(const YamlNode& root, ModelDefinition& definition);

/// `file` and its `method`, in their place.
void read_model_file(const YamlNode& root, ModelDefinition& definition);

/// `dimensions` are the names that a shape may use beside "batch".
std::vector<InputSpec> read_inputs(const YamlNode& node, std::vector<std::string> dimensions);

/// One number for both tests, or a map by test.
SizeByTest read_size_by_test(const YamlNode& node);

TrainSpec read_train(const YamlNode& node);

}  // namespace userbench
