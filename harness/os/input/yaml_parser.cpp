// parse_yaml() uses yaml-cpp's events, as its own tree would be built before any limit was checked.

#include <yaml-cpp/anchor.h>
#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/exceptions.h>
#include <yaml-cpp/parser.h>

#include <algorithm>
#include <map>
#include <optional>
#include <sstream>
#include <utility>

#include "base/encoding.hpp"
#include "base/errors.hpp"
#include "os/console.hpp"
#include "os/input/yaml.hpp"

namespace userbench {
namespace {

using Kind = YamlNode::Kind;

// These limits apply to the document with its aliases expanded.
constexpr std::size_t kMostValues = 100'000;
constexpr std::size_t kMostTextBytes = 32 << 20;
constexpr std::size_t kMostLevels = 64;

/// Replaces non-breaking spaces, which indent text pasted from the web, but not one between words.
std::string with_plain_spaces(std::string_view text) {
  static constexpr std::string_view kNonBreaking = "\xC2\xA0";
  static constexpr std::string_view kLayout = " \t\r\n:-,[]{}#";
  std::string plain;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const std::string_view rest = text.substr(at);
    const bool is_layout =
        rest.starts_with(kNonBreaking) &&
        (plain.empty() || kLayout.find(plain.back()) != std::string_view::npos ||
         rest.size() == kNonBreaking.size() || kLayout.find(rest[2]) != std::string_view::npos ||
         rest.substr(2).starts_with(kNonBreaking));
    plain += is_layout ? ' ' : text[at];
    if (is_layout) ++at;
  }
  return plain;
}

/// Explains the commonest mistakes, which yaml-cpp's own messages seldom name.
std::string explain(const YAML::Exception& error, std::string_view text) {
  for (int passed = 0; passed < error.mark.line; ++passed) text.remove_prefix(text.find('\n') + 1);
  if (text.starts_with("```")) return "a Markdown fence is not part of YAML; remove it";
  if (text.substr(0, text.find_first_not_of(" \t")).find('\t') != std::string_view::npos)
    return "indented with a tab, which YAML forbids; use spaces";
  return "not valid YAML: " + error.msg;
}

/// yaml-cpp buffers every token within brackets, at 100 bytes each, before it reports the first.
void refuse_endless_brackets(std::string_view text, const fs::path& file) {
  constexpr std::size_t kMostMarks = 5 * kMostValues;
  std::size_t marks = 0;
  for (const char& c : text) {
    if (c != '[' && c != '{' && c != ',') continue;
    if (++marks <= kMostMarks) continue;
    throw InputError("{}:{}: more than {} values, the limit", file.string(),
                     count_line_ends({text.begin(), &c}) + 1, kMostValues);
  }
}

/// Applies merge keys, and refuses a key that is there twice.
void settle_entries(YamlNode& map) {
  std::map<std::string, std::string> origins;
  for (const YamlNode& entry : map.children) {
    const auto [first, is_new] = origins.try_emplace(normal_key(entry.key.text), entry.key.origin);
    if (!is_new)
      entry.key.fail("'{}' is already set at {}; keep one", entry.key.text, first->second);
  }
  const auto merge = std::ranges::find(
      map.children, "<<", [](const YamlNode& entry) { return std::string_view(entry.key.text); });
  if (merge == map.children.end()) return;
  const std::vector<YamlNode> sources =
      merge->kind == Kind::kList ? merge->children : std::vector{*merge};
  map.children.erase(merge);
  for (const YamlNode& defaults : sources) {
    for (const YamlNode& entry : defaults.map())
      if (origins.try_emplace(normal_key(entry.key.text)).second) map.children.push_back(entry);
  }
}

class TreeBuilder : public YAML::EventHandler {
 public:
  explicit TreeBuilder(fs::path file) : file_(std::move(file)), root_{.value = place(0, "")} {}

  YamlNode take_root() { return std::move(root_); }

  void OnDocumentStart(const YAML::Mark& mark) override {
    // At a stray comma, yaml-cpp finds empty documents without end.
    if (std::exchange(document_start_, mark.pos) == mark.pos)
      place(mark.line, "").fail("not valid YAML: a stray character");
  }
  void OnDocumentEnd() override {}
  void OnNull(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    finish(begin(Kind::kNull, mark), anchor);
  }
  void OnScalar(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                const std::string& text) override {
    YamlNode node = begin(Kind::kScalar, mark);
    if (!is_utf8(text) && !std::exchange(has_warned_, true))
      print_warning(node.value.origin +
                    ": a character here is not in UTF-8; save the file as UTF-8");
    node.value.text = text;
    count(node.value, 0, text.size(), 0);
    finish(std::move(node), anchor);
  }
  void OnAlias(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    const Value here = place(mark.line, label());
    const auto known = anchored_.find(anchor);
    if (known == anchored_.end()) here.fail("contains an alias of itself, so it would never end");
    count_copy(here, known->second, 0);
    finish(known->second, YAML::NullAnchor);
  }
  void OnSequenceStart(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                       YAML::EmitterStyle::value /*style*/) override {
    open_.push_back({begin(Kind::kList, mark), anchor, label()});
  }
  void OnMapStart(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                  YAML::EmitterStyle::value /*style*/) override {
    open_.push_back({begin(Kind::kMap, mark), anchor});
  }
  void OnSequenceEnd() override {
    Open closed = std::move(open_.back());
    open_.pop_back();
    finish(std::move(closed.node), closed.anchor);
  }
  void OnMapEnd() override {
    settle_entries(open_.back().node);
    OnSequenceEnd();
  }

 private:
  struct Open {
    YamlNode node;
    YAML::anchor_t anchor;
    /// The key that names this node's next child in messages.
    std::string label;
    /// A map's latest key, which waits here until its value is parsed.
    std::optional<Value> key;
  };

  [[nodiscard]] std::string label() const { return open_.empty() ? "" : open_.back().label; }

  [[nodiscard]] Value place(int line, const std::string& label) const {
    return {.origin = fmt::format("{}:{}{}{}", file_.string(), std::max(line, 0) + 1,
                                  label.empty() ? "" : ": ", label),
            .folder = file_.parent_path()};
  }

  YamlNode begin(Kind kind, const YAML::Mark& mark) {
    YamlNode node{.kind = kind, .value = place(mark.line, label())};
    if (open_.empty() && kind != Kind::kNull && root_.kind != Kind::kNull)
      node.value.fail("a second YAML document starts here; keep only one in each file");
    count(node.value, 1, node.value.origin.size(), 0);
    return node;
  }

  void count(const Value& here, std::size_t values, std::size_t bytes, std::size_t levels_below) {
    values_ += values;
    text_bytes_ += bytes;
    if (values_ <= kMostValues && text_bytes_ <= kMostTextBytes &&
        open_.size() + levels_below <= kMostLevels)
      return;
    here.fail("more than {} values, {} MiB or {} levels once aliases are expanded", kMostValues,
              kMostTextBytes >> 20U, kMostLevels);
  }

  void count_copy(const Value& here, const YamlNode& node, std::size_t levels_below) {
    count(here, 1, node.key.text.size() + node.value.text.size() + node.value.origin.size(),
          levels_below);
    for (const YamlNode& child : node.children) count_copy(here, child, levels_below + 1);
  }

  void finish(YamlNode node, YAML::anchor_t anchor) {
    if (anchor != YAML::NullAnchor) {
      count_copy(node.value, node, 0);
      anchored_[anchor] = node;
    }
    if (open_.empty()) {
      if (node.kind != Kind::kNull) root_ = std::move(node);
      return;
    }
    Open& parent = open_.back();
    if (parent.node.kind == Kind::kMap && !parent.key) {
      parent.label = parent.key.emplace(node.scalar()).text;
      return;
    }
    if (parent.key) {
      // yaml-cpp places an empty value, or a block, on a later line than its key.
      node.key = *std::exchange(parent.key, std::nullopt);
      node.value.origin = fmt::format("{}: {}", node.key.origin, std::exchange(parent.label, ""));
    }
    parent.node.children.push_back(std::move(node));
  }

  fs::path file_;
  YamlNode root_;
  std::vector<Open> open_;
  std::map<YAML::anchor_t, YamlNode> anchored_;
  int document_start_ = -1;
  bool has_warned_ = false;
  std::size_t values_ = 0;
  std::size_t text_bytes_ = 0;
};

}  // namespace

YamlNode parse_yaml(const std::string& text, const fs::path& file) {
  const std::string plain = with_plain_spaces(text);
  refuse_endless_brackets(plain, file);
  std::istringstream stream(plain);
  TreeBuilder builder(file);
  try {
    for (YAML::Parser parser(stream); parser.HandleNextDocument(builder);) {
    }
  } catch (const YAML::Exception& error) {
    throw InputError("{}:{}: {}", file.string(), std::max(error.mark.line, 0) + 1,
                     explain(error, plain));
  }
  return builder.take_root();
}

}  // namespace userbench
