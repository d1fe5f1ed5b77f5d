#include "os/input/yaml.hpp"

#include <algorithm>

#include "base/errors.hpp"
#include "base/sequences.hpp"
#include "base/text.hpp"
#include "os/files/destinations.hpp"
#include "os/files/input_file.hpp"

namespace userbench {

const Value& YamlNode::scalar() const {
  if (kind != Kind::kScalar) value.fail("expected a single value");
  return value;
}

const std::vector<YamlNode>& YamlNode::list() const {
  if (kind != Kind::kList) value.fail("expected a list, such as [a, b]");
  return children;
}

const std::vector<YamlNode>& YamlNode::map() const {
  if (kind != Kind::kMap && kind != Kind::kNull) value.fail("expected 'key: value' entries");
  return children;
}

std::vector<Value> YamlNode::values() const {
  if (kind == Kind::kScalar) return value.as_list();
  return mapped(list(), &YamlNode::scalar);
}

const YamlNode* YamlNode::find(std::string_view name) const {
  for (const YamlNode& entry : map())
    if (normal_key(entry.key.text) == name && entry.kind != Kind::kNull) return &entry;
  return nullptr;
}

const YamlNode& YamlNode::require(std::string_view name) const {
  const YamlNode* entry = find(name);
  if (entry == nullptr) value.fail("'{}' is missing; add it", name);
  return *entry;
}

void YamlNode::allow_only(const std::vector<std::string>& valid) const {
  Problems problems;
  for (const YamlNode& entry : map()) {
    const std::string name = normal_key(entry.key.text);
    if (std::ranges::find(valid, name) != valid.end()) continue;
    problems.attempt(
        [&] { entry.key.fail("unknown key '{}'; {}", entry.key.text, suggest(name, valid)); });
  }
  problems.throw_if_any();
}

std::string normal_key(std::string_view key) {
  std::string normal = lowercase(trim(key));
  std::ranges::replace(normal, '-', '_');
  return normal;
}

YamlNode read_yaml(const fs::path& file) { return parse_yaml(read_yaml_text(file), file); }

std::string read_yaml_text(const fs::path& file) {
  constexpr std::uint64_t kLargestBytes = 4 << 20;
  note_input(file);
  return InputFile(file, "a YAML file", kLargestBytes).read_text();
}

}  // namespace userbench
