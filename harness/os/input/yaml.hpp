#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "os/input/value.hpp"

namespace userbench {

/// A YAML node that knows its file and line. Aliases and merge keys are already resolved.
struct YamlNode {
  enum class Kind : std::uint8_t { kNull, kScalar, kList, kMap };

  Kind kind = Kind::kNull;
  /// The node's key, if its parent is a map.
  Value key;
  /// The node's file and line, and its text if it is a scalar.
  Value value;
  std::vector<YamlNode> children;

  // These accessors throw an InputError for a node of another kind. Null counts as an empty map.
  [[nodiscard]] const Value& scalar() const;
  [[nodiscard]] const std::vector<YamlNode>& list() const;
  [[nodiscard]] const std::vector<YamlNode>& map() const;
  /// A list's items, or a scalar's comma-separated parts.
  [[nodiscard]] std::vector<Value> values() const;

  /// The entry of a map, or nullptr when it is absent or null.
  [[nodiscard]] const YamlNode* find(std::string_view name) const;
  [[nodiscard]] const YamlNode& require(std::string_view name) const;

  /// Reports every key of a map that is not in `valid`, and suggests the nearest valid key.
  void allow_only(const std::vector<std::string>& valid) const;
};

/// Keys are compared in this form, so Batch-Size is batch_size.
std::string normal_key(std::string_view key);

YamlNode parse_yaml(const std::string& text, const fs::path& file);
YamlNode read_yaml(const fs::path& file);

/// Returns the file's text in UTF-8, whatever encoding it was saved in.
std::string read_yaml_text(const fs::path& file);

}  // namespace userbench
