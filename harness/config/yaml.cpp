#include "config/yaml.hpp"

#include <fmt/format.h>
#include <yaml-cpp/yaml.h>

#include <algorithm>

#include "base/errors.hpp"
#include "base/text.hpp"

namespace userbench {
namespace {

/// Copies yaml-cpp's graph into a tree, within bounds that stop aliases from exploding or looping.
class TreeBuilder {
 public:
  explicit TreeBuilder(fs::path file) : file_(std::move(file)) {}

  YamlNode build(const YAML::Node& source, const std::string& label, int depth) {
    YamlNode node{.value = place(source, label)};
    if (++nodes_ > kMaxNodes || depth > kMaxDepth) {
      node.value.fail(fmt::format("more than {} values or {} levels once aliases are expanded",
                                  kMaxNodes, kMaxDepth));
    }
    if (source.IsScalar()) {
      node.kind = YamlNode::Kind::kScalar;
      node.value.text = source.Scalar();
    } else if (source.IsSequence()) {
      node.kind = YamlNode::Kind::kList;
      for (const YAML::Node& item : source) node.children.push_back(build(item, label, depth + 1));
    } else if (source.IsMap()) {
      node.kind = YamlNode::Kind::kMap;
      add_entries(node, source, depth + 1);
    }
    return node;
  }

 private:
  static constexpr int kMaxNodes = 100'000;
  static constexpr int kMaxDepth = 64;

  [[nodiscard]] Value place(const YAML::Node& source, const std::string& label) const {
    const int line = std::max(source.Mark().line, 0) + 1;
    return {
        .origin = fmt::format("{}:{}{}{}", file_.string(), line, label.empty() ? "" : ": ", label),
        .folder = file_.parent_path()};
  }

  static const YamlNode* entry_named(const YamlNode& map, const std::string& key) {
    const auto found = std::ranges::find(map.children, normal_key(key), [](const YamlNode& entry) {
      return normal_key(entry.key.text);
    });
    return found == map.children.end() ? nullptr : &*found;
  }

  void add_entries(YamlNode& map, const YAML::Node& source, int depth) {
    std::vector<YamlNode> merged;
    for (const auto& pair : source) {
      Value key = build(pair.first, "", depth).scalar();
      YamlNode entry = build(pair.second, key.text, depth);
      // yaml-cpp places an empty value, or a block, on a later line than its key.
      entry.value.origin = place(pair.first, key.text).origin;
      if (key.text == "<<") {
        merged = entry.kind == YamlNode::Kind::kList ? entry.children : std::vector{entry};
        continue;
      }
      if (const YamlNode* first = entry_named(map, key.text)) {
        key.fail(fmt::format("'{}' is already set at {}; keep one", key.text, first->key.origin));
      }
      entry.key = std::move(key);
      map.children.push_back(std::move(entry));
    }
    for (const YamlNode& defaults : merged) {
      for (const YamlNode& entry : defaults.map()) {
        if (entry_named(map, entry.key.text) == nullptr) map.children.push_back(entry);
      }
    }
  }

  fs::path file_;
  int nodes_ = 0;
};

}  // namespace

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
  std::vector<Value> items;
  for (const YamlNode& item : list()) items.push_back(item.scalar());
  return items;
}

const YamlNode* YamlNode::find(std::string_view name) const {
  for (const YamlNode& entry : map()) {
    if (normal_key(entry.key.text) == name && entry.kind != Kind::kNull) return &entry;
  }
  return nullptr;
}

const YamlNode& YamlNode::require(std::string_view name) const {
  const YamlNode* entry = find(name);
  if (entry == nullptr) value.fail(fmt::format("'{}' is missing; add it", name));
  return *entry;
}

void YamlNode::allow_only(const std::vector<std::string>& valid) const {
  Problems problems;
  for (const YamlNode& entry : map()) {
    const std::string name = normal_key(entry.key.text);
    if (std::ranges::find(valid, name) != valid.end()) continue;
    problems.attempt([&] {
      entry.key.fail(fmt::format("unknown key '{}'; {}", entry.key.text, suggest(name, valid)));
    });
  }
  problems.throw_if_any();
}

std::string normal_key(std::string_view key) {
  std::string normal = lowercase(trim(key));
  std::ranges::replace(normal, '-', '_');
  return normal;
}

YamlNode parse_yaml(const std::string& text, const fs::path& file) {
  std::vector<YAML::Node> documents;
  try {
    documents = YAML::LoadAll(text);
  } catch (const YAML::Exception& error) {
    throw InputError(
        fmt::format("{}:{}: not valid YAML: {}", file.string(), error.mark.line + 1, error.msg));
  }
  std::erase_if(documents, [](const YAML::Node& document) { return document.IsNull(); });
  if (documents.size() > 1) {
    throw InputError(fmt::format("{}:{}: a second YAML document starts here; keep one a file",
                                 file.string(), documents[1].Mark().line + 1));
  }
  return TreeBuilder(file).build(documents.empty() ? YAML::Node() : documents.front(), "", 0);
}

YamlNode read_yaml(const fs::path& file) { return parse_yaml(read_file(file), file); }

}  // namespace userbench
