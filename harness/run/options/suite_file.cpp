#include "run/options/suite_file.hpp"

#include "base/sequences.hpp"
#include "base/text.hpp"
#include "os/input/flags.hpp"
#include "os/input/shipped_configs.hpp"
#include "os/input/yaml.hpp"

namespace userbench {
namespace {

/// A list becomes its items with commas between.
std::string text_of(const YamlNode& node) {
  if (node.kind != YamlNode::Kind::kList) return node.scalar().text;
  return join(mapped(node.values(), &Value::text), ",");
}

/// Whether `rest`, which follows a comma, is another value of an option whose values may have
/// commas of their own, as "seq=32,128" and "KMP_AFFINITY=compact,granularity=fine" do.
bool begins_value(const OptionSpec& spec, std::string_view before, std::string_view rest) {
  if (spec.value_name != "K=V")
    return std::ranges::count(before, '[') == std::ranges::count(before, ']');
  const std::string_view name = trim(rest.substr(0, rest.find('=')));
  const auto suits_name = [&](char c) {
    const bool is_small = c >= 'a' && c <= 'z';
    return is_small ? spec.key != "env"
                    : (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') || c == '_';
  };
  return rest.find('=') != std::string_view::npos && !name.empty() &&
         std::ranges::all_of(name, suits_name);
}

/// Splits a comma-separated line into the values that a repeated flag would have given.
void add_repeated(Options& options, const OptionSpec& spec, const Value& line) {
  std::string_view rest = line.text;
  for (std::size_t comma = rest.find(','); comma != std::string_view::npos;) {
    if (begins_value(spec, rest.substr(0, comma), rest.substr(comma + 1))) {
      options.add(spec, {std::string(trim(rest.substr(0, comma))), line.origin, line.folder});
      rest = trim(rest.substr(comma + 1));
      comma = rest.find(',');
    } else {
      comma = rest.find(',', comma + 1);
    }
  }
  options.add(spec, {std::string(rest), line.origin, line.folder});
}

void add_entry(Options& options, const OptionSpec& spec, const YamlNode& entry) {
  const bool takes_many = spec.kind >= kList;
  if (takes_many && entry.kind == YamlNode::Kind::kList) {
    if (entry.children.empty() && spec.kind == kList)
      entry.value.fail("the list is empty; add a value or remove the key");
    for (const YamlNode& item : entry.list()) options.add(spec, item.scalar());
    options.mark_listed(spec.key);
  } else if (spec.value_name == "K=V" && entry.kind == YamlNode::Kind::kMap) {
    for (const YamlNode& pair : entry.map()) {
      options.add(spec,
                  {pair.key.text + '=' + text_of(pair), pair.value.origin, pair.value.folder});
    }
  } else if (spec.kind >= kRepeated) {
    add_repeated(options, spec, entry.scalar());
  } else {
    options.add(spec, entry.scalar());
  }
}

/// Reads the maps at one level of the file, which may set no option with a `barred` role.
class LevelReader {
 public:
  LevelReader(const OptionSpecs& specs, OptionRoles barred, Problems& problems)
      : specs_(specs_without(specs, barred)),
        misplaced_(specs_with(specs, barred)),
        problems_(&problems) {}

  /// `keys` are the map's other entries, which the caller reads.
  [[nodiscard]] Options read(const YamlNode& map, std::vector<std::string> keys = {}) const {
    Options options;
    for (const OptionSpec& spec : specs_) {
      const YamlNode* entry = map.find(spec.key);
      if (entry != nullptr) problems_->attempt([&] { add_entry(options, spec, *entry); });
      if (entry != nullptr || !spec.help.empty()) keys.push_back(spec.key);
    }
    for (const OptionSpec& spec : misplaced_) {
      const YamlNode* entry = map.find(spec.key);
      if (entry == nullptr) continue;
      keys.push_back(spec.key);
      problems_->add("{}: cannot be set here; move it to the {}", entry->value.origin,
                     spec.has(kRun) ? "top of the file" : "command line");
    }
    keys.emplace_back("extra_args");
    problems_->attempt([&] { map.allow_only(keys); });
    if (const YamlNode* line = map.find("extra_args")) {
      problems_->attempt(
          [&] { options = options.overridden_by(parse_flag_line(specs_, line->scalar())); });
    }
    return options;
  }

 private:
  OptionSpecs specs_;
  OptionSpecs misplaced_;
  Problems* problems_;
};

std::vector<Options> read_groups(const YamlNode& groups, const LevelReader& reader) {
  std::vector<Options> variants;
  for (const YamlNode& group : groups.map()) {
    const Options shared = reader.read(group, {"subgroup"});
    if (const YamlNode* subgroups = group.find("subgroup")) {
      for (const YamlNode& subgroup : subgroups->list())
        variants.push_back(shared.overridden_by(reader.read(subgroup)));
    } else {
      variants.push_back(shared);
    }
  }
  return variants;
}

}  // namespace

SuiteFile read_suite_file(const fs::path& file, const OptionSpecs& specs, Problems& problems) {
  const YamlNode root = read_yaml(file);
  if (root.map().empty())
    root.value.fail("the file sets nothing; start with a line such as 'model: resnet50'");
  if (root.find("inputs") != nullptr)
    root.value.fail("this is a model, not a suite; give it to --model");
  const LevelReader top(specs, kCommandLine, problems);
  const LevelReader nested(specs, kRun | kCommandLine, problems);

  SuiteFile suite{.options = top.read(root, {"models", "test_group"})};
  if (const YamlNode* models = root.find("models")) {
    if (models->kind != YamlNode::Kind::kMap) {
      models->value.fail(
          "expected a model's name and its settings on each line; a plain list goes under 'model'");
    }
    for (const YamlNode& model : models->map())
      suite.models.push_back({model.key, nested.read(model)});
  }
  if (const YamlNode* groups = root.find("test_group"))
    suite.subgroups = read_groups(*groups, nested);
  return suite;
}

fs::path find_suite_file(const Value& name) {
  const fs::path shipped = shipped_configs();
  for (const fs::path& path : {name.as_path(), shipped / name.text, shipped / (name.text + ".yaml"),
                               shipped.parent_path() / name.text}) {
    std::error_code unreadable;
    if (fs::exists(path, unreadable) && !fs::is_directory(path, unreadable)) return path;
  }
  name.fail("no file '{}', here or in {}; {}", name.text, shipped.string(),
            suggest(fs::path(name.text).stem().string(), yaml_names_in(shipped)));
}

}  // namespace userbench
