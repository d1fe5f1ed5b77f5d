#include "run/options/variant_options.hpp"

#include <boost/algorithm/string/replace.hpp>

#include "base/sequences.hpp"
#include "base/text.hpp"
#include "engines/libtorch/abilities.hpp"

namespace userbench {
namespace {

/// Every engine runs these, so none is asked about them.
bool is_default_variant(std::string_view value) {
  return value == kFullPrecision || value == kEagerBackend;
}

bool is_among(const std::vector<std::string>& values, const std::string& value) {
  return values.empty() || has_item(values, value);
}

/// Returns the engine's spelling of a value, after checking that it has that value.
std::string supported_value(const Engine& engine, const std::string& key, const Value& value) {
  std::string word = lowercase(trim(value.text));
  if ((key == "precision" && word == kFullPrecision) || (key == "backend" && word == kEagerBackend))
    return word;
  const Abilities& abilities = engine.abilities();
  for (const Conflict& conflict : abilities.conflicts) {
    if (conflict.setting == key && conflict.with.empty() && is_among(conflict.values, word))
      value.fail("'{}' is not supported; {}", value.text, conflict.reason);
  }
  if (!abilities.varies.contains(key))
    value.fail("this worker says that it has no such setting; drop it, or use another worker");
  return value.as_choice(key, abilities.varies.at(key));
}

}  // namespace

OptionSpecs variant_options() {
  OptionSpecs specs{{"precision", 0, kList, kCase, "LIST",
                     "Of fp32, bf16, amp and amp_bf16 (default: the model's own)", "Variants"},
                    {"channels_last", 0, kSwitch, kCase, "",
                     "Put 4-D weights and inputs in that layout", "Variants"},
                    {"inference_mode", 0, kSwitch, kCase, "",
                     "Run eval in inference mode, and not just without gradients", "Variants"},
                    {"backend", 0, kList, kCase, "LIST",
                     "Of eager (the default), torchscript and compile", "Variants"}};
  return specs += libtorch_options();
}

std::vector<Settings> read_variants(const Settings& base, const Engine& engine,
                                    const Options& options) {
  Fields shared;
  for (const OptionSpec& spec : variant_options()) {
    const Value* value = options.find(spec.key);
    if (value == nullptr || spec.key == "precision") continue;
    if (spec.kind != kSwitch) {
      const std::string word = supported_value(engine, spec.key, *value);
      if (!is_default_variant(word)) shared[spec.key] = word;
    } else if (value->as_switch()) {
      supported_value(engine, spec.key, {"true", value->origin});
      shared[spec.key] = true;
    }
  }
  std::vector<Value> precisions = options.all("precision");
  if (precisions.empty()) return {base.with(shared)};
  std::vector<Settings> all;
  all.reserve(precisions.size());
  for (const Value& precision : precisions)
    all.emplace_back(base.with(shared)).precision = supported_value(engine, "precision", precision);
  return all;
}

FlagList variant_flags(const Settings& settings) {
  const Fields values = settings.saved();
  FlagList flags;
  for (const OptionSpec& spec : variant_options()) {
    if (!values.contains(spec.key) || is_default_variant(to_text(values.at(spec.key)))) continue;
    flags.push_back({spec.flag(), field<std::string>(values, spec.key)});
  }
  return flags;
}

Settings without_variants(const Settings& settings) {
  Fields values = settings.saved();
  for (const OptionSpec& spec : variant_options()) values.erase(spec.key);
  Settings plain = Settings::from_saved(values);
  plain.precision = kFullPrecision;
  return plain;
}

std::optional<Conflict> find_conflict(const CaseSpec& spec) {
  if (variant_flags(spec.settings).empty()) return std::nullopt;
  const fs::path file = spec.subject.model ? spec.subject.model->file : "";
  std::map<std::string, std::string> facts{{"backend", kEagerBackend},
                                           {"file", lowercase(file.extension().string())}};
  for (const auto& [key, value] : spec.settings.saved()) facts[key] = to_text(value);
  for (Conflict conflict : spec.engine.abilities().conflicts) {
    const std::string& value = facts[conflict.setting];
    if (value.empty() || is_default_variant(value) || !is_among(conflict.values, value) ||
        !is_among(conflict.with_values, facts[conflict.with]))
      continue;
    boost::replace_first(conflict.reason, "{file}", file.filename().string());
    return conflict;
  }
  return std::nullopt;
}

}  // namespace userbench
