#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/enum_names.hpp"
#include "base/fields.hpp"
#include "base/json_fwd.hpp"
#include "models/spec/architectures.hpp"
#include "os/input/yaml.hpp"

namespace userbench {

/// Stands for the batch size in an input's shape.
inline constexpr std::int64_t kBatchDimension = -1;
/// Integers without a range are drawn below this, which suits any vocabulary.
inline constexpr int kDefaultIntegerLimit = 100;

/// This is TorchBench's seed. Inputs have their own, so that two models get the same however many
/// weights each drew.
inline constexpr std::uint32_t kWeightsSeed = 1337;
inline constexpr std::uint32_t kInputsSeed = kWeightsSeed + 1;

/// One argument of a model: a tensor to draw, a saved file, a plain value, or a container of those.
struct InputSpec {
  enum class Kind : std::uint8_t { kTensor, kValue, kList, kTuple, kDict };

  Sizes shape;
  std::string dtype = "float32";
  /// No dtype was given, so the tensor takes that of the model's weights.
  bool follows_model = false;
  /// Values are drawn uniformly from the first number up to the second, which is excluded.
  std::optional<std::pair<double, double>> range;
  std::optional<double> fill;
  /// The dimensions that a case's settings fill in, by their position in `shape`.
  std::map<std::size_t, std::string> named_sizes;
  /// A file of torch.save, which holds the whole argument.
  std::string file;
  Kind kind = Kind::kTensor;
  Scalar value;
  std::vector<InputSpec> items;
  /// The argument's keyword, or its key in a dict.
  std::string name;

  [[nodiscard]] bool is_drawn() const { return kind == Kind::kTensor && file.empty(); }
  [[nodiscard]] bool has_batch() const;
  /// Whether it holds integers for which the user gave no range.
  [[nodiscard]] bool draws_any_integers() const;

  void json_members(auto& member) {
    JSON_EACH(member.required, shape, dtype);
    JSON_EACH(member.if_set, file, range, fill, follows_model, items, name);
    member.unless("kind", kind, Kind::kTensor);
    if (kind == Kind::kValue) member("value", value);
  }
};

constexpr EnumNames<InputSpec::Kind, 5> names_of(InputSpec::Kind) {
  return {{"tensor", "value", "list", "tuple", "dict"}, InputSpec::Kind::kTensor};
}

/// Calls `visit` on each input, and on each item inside one.
void for_each_input(auto& inputs, const auto& visit) {
  for (auto& input : inputs) {
    visit(input);
    for_each_input(input.items, visit);
  }
}

/// Reads --input, such as "8x3x224x224", "mask=2x7:int64:0..2", "steps=3:int", "none" or "x.pt".
InputSpec parse_input_flag(const Value& value);

/// Reads a model YAML's `inputs`. `dimensions` are the names that a shape may use beside "batch".
std::vector<InputSpec> read_inputs(const YamlNode& node, std::vector<std::string> dimensions);

/// Throws an InputError that blames `source` unless keywords come last, and each comes once.
void check_keywords(const std::vector<InputSpec>& inputs, const Value& source);

}  // namespace userbench
