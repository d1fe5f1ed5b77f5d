#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <variant>
#include <vector>

// What each built-in family takes. It is known without LibTorch, so that a model's YAML is
// checked before anything runs.
namespace userbench {

using Sizes = std::vector<std::int64_t>;

/// A size, a list of sizes, or one of a set of words.
using ParameterValue = std::variant<std::int64_t, Sizes, std::string>;

struct ParameterSpec {
  std::string name;
  /// The default, whose type is the parameter's; 0 or an empty list if there is none.
  ParameterValue fallback;
  /// What a word may be.
  std::vector<std::string> choices;
  /// A list as long as the architecture's other columns.
  bool is_column = false;
  int lowest = 1;

  [[nodiscard]] bool is_required() const {
    return fallback == ParameterValue(0) || fallback == ParameterValue(Sizes{});
  }
};

struct Architecture {
  std::string name;
  /// How many sizes each input has.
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
  [[nodiscard]] const Sizes& sizes(const std::string& name) const {
    return std::get<Sizes>(values.at(name));
  }
  [[nodiscard]] const std::string& word(const std::string& name) const {
    return std::get<std::string>(values.at(name));
  }
};

}  // namespace userbench
