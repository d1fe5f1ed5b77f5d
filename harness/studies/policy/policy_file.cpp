#include "studies/policy/policy_file.hpp"

#include "os/input/yaml.hpp"

namespace userbench {
namespace {

Policy::Limit read_limit(const YamlNode& entry) {
  if (entry.kind == YamlNode::Kind::kScalar)
    entry.value.fail("say which bound it is, as in {{max: {}}}", entry.value.text);
  entry.allow_only({"min", "max"});
  Policy::Limit limit{.glob = entry.key.text};
  if (const YamlNode* min = entry.find("min")) limit.min = min->scalar().as_number();
  if (const YamlNode* max = entry.find("max")) limit.max = max->scalar().as_number();
  if (!limit.min && !limit.max) entry.value.fail("expected 'min' or 'max'");
  return limit;
}

Policy::Acknowledgement read_acknowledgement(const YamlNode& entry) {
  if (entry.kind == YamlNode::Kind::kScalar) return {.reason = entry.value.text};
  entry.allow_only({"metric", "ratio", "reason", "outcome"});
  const YamlNode* ratio = entry.find("ratio");
  Policy::Acknowledgement read{entry.require("reason").scalar().text};
  if (ratio != nullptr) read.ratio = ratio->scalar().as_number();
  if (const YamlNode* outcome = entry.find("outcome")) {
    const std::string word =
        outcome->scalar().as_choice("outcome", {"confirmed", "unexplained", "dismissed"});
    read.outcome = parse_enum<Confirmation::Outcome>(word).value_or(read.outcome);
  }
  return read;
}

}  // namespace

Policy parse_policy(const std::string& text, const fs::path& file) {
  const YamlNode root = parse_yaml(text, file);
  root.allow_only(
      {"threshold", "thresholds", "limits", "report_only", "removed", "acknowledged", "measured"});
  Policy policy;
  if (const YamlNode* threshold = root.find("threshold"))
    policy.threshold = threshold->scalar().as_fraction();
  if (const YamlNode* thresholds = root.find("thresholds")) {
    for (const YamlNode& entry : thresholds->map())
      policy.thresholds.push_back({entry.key.text, entry.scalar().as_fraction()});
  }
  if (const YamlNode* limits = root.find("limits"))
    for (const YamlNode& entry : limits->map()) policy.limits.push_back(read_limit(entry));
  for (auto [key, globs] :
       {std::pair{"report_only", &policy.report_only}, {"removed", &policy.removed}}) {
    const YamlNode* node = root.find(key);
    if (node == nullptr) continue;
    for (const Value& glob : node->values()) globs->push_back(glob.text);
  }
  for (auto [key, entries] :
       {std::pair{"acknowledged", &policy.acknowledged}, {"measured", &policy.measured}}) {
    const YamlNode* node = root.find(key);
    if (node == nullptr || (node->kind == YamlNode::Kind::kList && node->children.empty()))
      continue;
    for (const YamlNode& entry : node->map())
      (*entries)[entry.key.text] = read_acknowledgement(entry);
  }
  return policy;
}

OptionSpecs policy_options() {
  return {
      {"threshold", 0, kSingle, kCommandLine, "SHARE",
       "Treat this as the smallest change that matters, as in 2% or 0.02", "Verdicts"},
      {"policy", 0, kSingle, kCommandLine, "FILE",
       "Read thresholds, limits and exemptions from this YAML file", "Verdicts"},
      {"subset", 0, kSwitch, kCommandLine, "",
       "Allow the treatment to leave out cases that the control has", "Verdicts"},
      {"strict", 0, kSwitch, kCommandLine, "",
       "Exit with status 1 for an inconclusive comparison, as well as for a regression",
       "Verdicts"},
  };
}

Policy read_policy(const Options& options) {
  const Value* file = options.find("policy");
  Policy policy =
      file == nullptr ? Policy{} : parse_policy(read_yaml_text(file->as_path()), file->as_path());
  if (const Value* threshold = options.find("threshold"))
    policy.threshold = threshold->as_fraction();
  policy.subset = options.is_on("subset");
  policy.strict = options.is_on("strict");
  return policy;
}

}  // namespace userbench
