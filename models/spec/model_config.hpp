#pragma once

#include <map>
#include <string>
#include <vector>

#include "config/value.hpp"
#include "models/spec/architectures.hpp"
#include "system/files.hpp"

namespace userbench {

/// Stands for the batch size in an input's shape.
inline constexpr std::int64_t kBatchDimension = -1;

struct InputSpec {
  Sizes shape;
  std::string dtype = "float32";
};

struct OptimizerSpec {
  std::string name = "sgd";
  double lr = 0.01;
  double momentum = 0;
  double weight_decay = 0;
};

struct TrainSpec {
  std::string loss = "cross_entropy";
  OptimizerSpec optimizer;
};

/// Everything that decides what a step computes, apart from the case's settings.
struct ModelDefinition {
  /// Either a built-in family, or else the name of a model that only the worker can resolve.
  std::string architecture;
  Parameters parameters;
  std::vector<InputSpec> inputs;
  TrainSpec train;
  std::string source;
};

/// A model YAML.
struct ModelConfig {
  std::string name;
  std::string description;
  /// By test.
  std::map<std::string, int> batch_size{{"eval", 1}, {"train", 1}};
  ModelDefinition definition;
};

/// Throws an InputError with every problem of the file.
ModelConfig read_model_config(const fs::path& file);

/// A name becomes part of a folder's, so it must not be able to leave the results tree.
std::string read_model_name(const Value& name);

/// The folder of the built-in models' YAML files, each named after its model.
fs::path builtin_models_folder();
std::vector<std::string> builtin_model_names();

}  // namespace userbench
