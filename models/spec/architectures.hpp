#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <variant>
#include <vector>

// The parameters that each built-in family takes. They are known without LibTorch, so that a
// model's YAML is checked before anything runs.
namespace userbench {

using Sizes = std::vector<std::int64_t>;

/// A size, a list of sizes, one of a set of words, or a positive number.
using ParameterValue = std::variant<std::int64_t, Sizes, std::string, double>;

struct ParameterSpec {
  std::string name;
  /// The default, whose type is the parameter's type. 0 or an empty list means there is no default.
  ParameterValue fallback;
  /// The values allowed, if the parameter is a word.
  std::vector<std::string> choices;
  /// A column is a list that must be as long as the architecture's other columns.
  bool is_column = false;
  int lowest = 1;

  [[nodiscard]] bool is_required() const {
    return fallback == ParameterValue(0) || fallback == ParameterValue(Sizes{});
  }
};

struct Architecture {
  std::string name;
  /// The number of dimensions of each input.
  std::vector<std::size_t> input_ranks;
  std::vector<ParameterSpec> parameters;
};

std::span<const Architecture> architectures();

/// A value for each parameter of one architecture.
struct Parameters {
  std::map<std::string, ParameterValue> values;

  [[nodiscard]] std::int64_t size(const std::string& name) const {
    return std::get<std::int64_t>(values.at(name));
  }
  [[nodiscard]] double number(const std::string& name) const {
    return std::get<double>(values.at(name));
  }
  [[nodiscard]] const Sizes& sizes(const std::string& name) const {
    return std::get<Sizes>(values.at(name));
  }
  [[nodiscard]] const std::string& word(const std::string& name) const {
    return std::get<std::string>(values.at(name));
  }
};

}  // namespace userbench
