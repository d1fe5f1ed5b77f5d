#include "os/input/options.hpp"

namespace userbench {

std::string OptionSpec::flag() const {
  std::string name = "--" + key;
  std::ranges::replace(name, '_', '-');
  return name;
}

OptionSpecs specs_with(OptionSpecs specs, OptionRoles roles) {
  std::erase_if(specs, [&](const OptionSpec& spec) { return !spec.has(roles); });
  return specs;
}

OptionSpecs specs_without(OptionSpecs specs, OptionRoles roles) {
  std::erase_if(specs, [&](const OptionSpec& spec) { return spec.has(roles); });
  return specs;
}

OptionSpecs specs_without(OptionSpecs specs, const OptionSpecs& others) {
  std::erase_if(
      specs, [&](const OptionSpec& spec) { return has_item(others, spec.key, &OptionSpec::key); });
  return specs;
}

OptionSpecs with_helps(OptionSpecs specs, const std::map<std::string, std::string>& helps) {
  for (OptionSpec& spec : specs)
    if (helps.contains(spec.key)) spec.help = helps.at(spec.key);
  return specs;
}

void Options::add(const OptionSpec& spec, const Value& value) {
  Setting& setting = settings_[spec.key];
  setting.accumulates = spec.kind == kAccumulated;
  setting.displaces = spec.displaces;
  if (spec.kind == kList) {
    for (const Value& part : value.as_list()) setting.values.push_back(part);
  } else if (spec.kind >= kRepeated) {
    setting.values.push_back(value);
  } else {
    setting.values = {value};
  }
  setting.listed = setting.listed || setting.values.size() > 1;
}

Options Options::overridden_by(const Options& stronger) const {
  Options merged = *this;
  for (const auto& [key, setting] : stronger.settings_) merged.settings_.erase(setting.displaces);
  for (const auto& [key, setting] : stronger.settings_) {
    Setting& replaced = merged.settings_[key] = setting;
    if (!setting.accumulates) continue;
    const std::vector<Value> earlier = all(key);
    replaced.values.insert(replaced.values.begin(), earlier.begin(), earlier.end());
  }
  return merged;
}

Options Options::only(const OptionSpecs& specs) const {
  Options kept = *this;
  std::erase_if(kept.settings_, [&](const auto& setting) {
    return !has_item(specs, setting.first, &OptionSpec::key);
  });
  return kept;
}

const Value* Options::find(std::string_view key) const {
  const auto found = settings_.find(key);
  return found == settings_.end() || found->second.values.empty() ? nullptr
                                                                  : &found->second.values.back();
}

std::vector<Value> Options::all(std::string_view key) const {
  const auto found = settings_.find(key);
  return found == settings_.end() ? std::vector<Value>{} : found->second.values;
}

bool Options::is_listed(std::string_view key) const {
  const auto found = settings_.find(key);
  return found != settings_.end() && found->second.listed;
}

bool Options::is_on(std::string_view key) const {
  const Value* value = find(key);
  return value != nullptr && value->as_switch();
}

std::optional<std::string> Options::text(std::string_view key) const {
  const Value* value = find(key);
  return value == nullptr ? std::nullopt : std::optional(value->text);
}

std::optional<int> Options::integer(std::string_view key, int lowest, int highest) const {
  const Value* value = find(key);
  return value == nullptr ? std::nullopt : std::optional(value->as_integer(lowest, highest));
}

}  // namespace userbench
