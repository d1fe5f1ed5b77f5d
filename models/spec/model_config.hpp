#pragma once

#include <algorithm>
#include <array>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/fields.hpp"
#include "models/spec/architectures.hpp"
#include "os/files/files.hpp"
#include "os/input/value.hpp"

namespace userbench {

/// Stands for the batch size in an input's shape.
inline constexpr std::int64_t kBatchDimension = -1;

/// Integers without a range are drawn below this, which suits any vocabulary.
inline constexpr double kDefaultIntegerLimit = 100;

std::vector<std::string> dtype_names();

struct InputSpec {
  Sizes shape;
  std::string dtype = "float32";
  /// Uniform from the first up to the second, which is excluded.
  std::optional<std::pair<double, double>> range;
  std::optional<double> fill;
  /// By position in `shape`, the dimensions that a case's settings fill in.
  std::map<std::size_t, std::string> named_sizes;
  /// A saved tensor, in place of all the above.
  std::string file;

  [[nodiscard]] bool has_batch() const { return std::ranges::count(shape, kBatchDimension) > 0; }
};

struct OptimizerSpec {
  std::string name = "sgd";
  double lr = 0.01;
  double momentum = 0;
  double weight_decay = 0;
  std::array<double, 2> betas{0.9, 0.999};
};

struct TrainSpec {
  std::string loss = "cross_entropy";
  OptimizerSpec optimizer;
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
  /// Like every path here, absolute.
  std::string file;
  std::string method = "forward";
  /// Saved weights for a built-in model.
  std::string weights;
  /// Libraries to load first, for their models or operators.
  std::vector<std::string> plugins;
};

enum class ModelFormat : std::uint8_t { kScript, kLite, kCompiled };

/// By its ending.
std::optional<ModelFormat> format_of(const fs::path& file);

using SizeByTest = std::map<std::string, int>;

/// A model YAML.
struct ModelConfig {
  std::string name;
  std::string description;
  SizeByTest batch_size{{"eval", 1}, {"train", 1}};
  /// The named dimensions and their defaults.
  std::map<std::string, SizeByTest> dimensions;
  ModelDefinition definition;

  [[nodiscard]] ModelDefinition sized_by(const Fields& settings) const;
};

/// Throws an InputError with every problem of the file.
ModelConfig read_model_config(const fs::path& file);

/// A name becomes part of a folder's, so it must not be able to leave the results tree.
std::string read_model_name(const Value& name);

/// Whether a case's settings use that key for something other than a dimension.
bool is_reserved_setting(const std::string& key);

/// The folder of the built-in models' YAML files, each named after its model.
fs::path builtin_models_folder();
std::vector<std::string> builtin_model_names();

}  // namespace userbench
