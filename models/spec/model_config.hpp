#pragma once

#include <algorithm>
#include <array>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/fields.hpp"
#include "base/json_fwd.hpp"
#include "base/sequences.hpp"
#include "models/spec/architectures.hpp"
#include "models/spec/input_spec.hpp"
#include "os/files/content_hash.hpp"
#include "os/input/value.hpp"

namespace userbench {

struct OptimizerSpec {
  std::string name = "sgd";
  double lr = 0.01;
  double momentum = 0;
  double weight_decay = 0;
  std::array<double, 2> betas{0.9, 0.999};

  void json_members(auto& member) {
    JSON_EACH(member, name, lr, momentum, weight_decay);
    member.unless("betas", betas, OptimizerSpec{}.betas);
  }
};

struct TrainSpec {
  std::string loss = "cross_entropy";
  OptimizerSpec optimizer;

  JSON_MEMBERS(loss, optimizer)
};

/// Everything that decides what a step computes, apart from the case's settings.
struct ModelDefinition {
  /// A model is of a built-in family, or in a `file`, or has a `source` that only the worker can
  /// resolve.
  std::string architecture;
  Parameters parameters;
  std::vector<InputSpec> inputs;
  TrainSpec train;
  std::string source;
  /// This path is absolute, like every path here.
  std::string file;
  std::string method = "forward";
  /// Saved weights for a built-in model.
  std::string weights;
  /// Libraries to load first, for their models or operators.
  std::vector<std::string> plugins;
  /// The dimensions that no input uses, which a Python model's callable takes as arguments.
  Fields dims;

  [[nodiscard]] bool is_built_in() const { return !architecture.empty(); }
  /// Returns the files that it names.
  [[nodiscard]] std::vector<std::string> files() const;

  /// Workload hashes are made from this text, so a new key must be left out at its default.
  void json_members(auto& member) {
    JSON_EACH(member.if_set, architecture, source, file);
    member.unless("method", method, ModelDefinition{}.method);
    JSON_EACH(member.if_set, weights, plugins, dims);
    member.if_set("parameters", parameters.values);
    member.if_set("inputs", inputs);
    member("train", train);
  }
};

enum class ModelFormat : std::uint8_t { kScript, kLite, kCompiled, kOnnx };

/// Tells a file's format by its ending.
std::optional<ModelFormat> format_of(const fs::path& file);

/// Returns the backend that runs a model as it is, which is eager unless it is a compiled file.
std::string own_backend(const ModelDefinition& model);

using SizeByTest = std::map<std::string, int>;

/// A model YAML.
struct ModelConfig {
  std::string name;
  std::string description;
  /// This is empty if only loading can tell, as for a model that brings its own inputs.
  SizeByTest batch_size{{"eval", 1}, {"train", 1}};
  /// The named dimensions and their defaults. A default of 0 leaves the size to the model.
  std::map<std::string, SizeByTest> dimensions;
  ModelDefinition definition;

  [[nodiscard]] ModelDefinition sized_by(const Fields& settings) const;
};

/// Throws an InputError with every problem of the file.
ModelConfig read_model_config(const fs::path& file);

/// A name becomes part of a folder's, so it must not be able to leave the results tree.
std::string read_model_name(const Value& name);

/// A dimension becomes a setting of the case, and part of its id, so not every name will do.
std::string read_dimension_name(const Value& given);

/// Whether a case's settings use that key for something other than a dimension.
bool is_reserved_setting(const std::string& key);

/// The folder of the built-in models' YAML files, each named after its model.
fs::path builtin_models_folder();
std::vector<std::string> builtin_model_names();

/// Returns the JSON text that the worker is sent. It holds only what the test uses.
std::string serialize_definition(const ModelDefinition& definition, bool for_training);

/// A case's `workload`: the hash of that text, with each file's content in place of its path.
/// The `sources`, which loading read beside those, count by their content too.
std::string workload_hash(ModelDefinition definition, bool for_training,
                          const FileHashes& sources = {});

ModelDefinition parse_definition(const std::string& text);

}  // namespace userbench
