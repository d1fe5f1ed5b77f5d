#pragma once

#include "models/spec/model_config.hpp"
#include "os/input/yaml.hpp"

// These functions read the sections of a model YAML, and throw an InputError that names the line.
namespace userbench {

/// Reads `architecture` and its `parameters`.
const Architecture& read_architecture(const YamlNode& root, ModelDefinition& definition);

/// Reads `file` and its `method`, which a model has in place of an architecture.
void read_model_file(const YamlNode& root, ModelDefinition& definition);

std::pair<double, double> read_two_numbers(const YamlNode& node);

/// Reads one number for both eval and train, or a map with a number for each.
SizeByTest read_size_by_test(const YamlNode& node);

TrainSpec read_train(const YamlNode& node);

}  // namespace userbench
