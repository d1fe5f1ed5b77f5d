#include "analysis/compare/policy.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.hpp"
#include "base/units.hpp"
#include "os/input/yaml.hpp"

namespace userbench {
namespace {

bool applies(const std::string& glob, const ComparisonRow& row) {
  return glob_names(glob, row.metric) || glob_names(glob, row.info.case_id);
}

bool any_applies(const std::vector<std::string>& globs, const ComparisonRow& row) {
  return std::ranges::any_of(globs, [&](const std::string& glob) { return applies(glob, row); });
}

Policy::Limit read_limit(const YamlNode& entry) {
  if (entry.kind == YamlNode::Kind::kScalar)
    entry.value.fail(fmt::format("say which bound it is, as in {{max: {}}}", entry.value.text));
  entry.allow_only({"min", "max"});
  Policy::Limit limit{.glob = entry.key.text};
  if (const YamlNode* min = entry.find("min")) limit.min = min->scalar().as_number();
  if (const YamlNode* max = entry.find("max")) limit.max = max->scalar().as_number();
  if (!limit.min && !limit.max) entry.value.fail("expected 'min' or 'max'");
  return limit;
}

Policy::Acknowledgement read_acknowledgement(const YamlNode& entry) {
  if (entry.kind == YamlNode::Kind::kScalar) return {.reason = entry.value.text};
  entry.allow_only({"metric", "ratio", "reason"});
  const YamlNode* ratio = entry.find("ratio");
  return {entry.require("reason").scalar().text,
          ratio == nullptr ? std::nullopt : std::optional(ratio->scalar().as_number())};
}

}  // namespace

double read_fraction(const Value& value) {
  std::string_view text = trim(value.text);
  const bool is_percent = text.ends_with('%');
  if (is_percent) text.remove_suffix(1);
  const std::optional<double> number = parse_number(trim(text));
  if (!number || *number < 0)
    value.fail(fmt::format("expected a share such as 2% or 0.02, not '{}'", value.text));
  if (!is_percent && *number >= 1)
    value.fail(fmt::format("a bare {0} is ambiguous; write {0}%", text));
  return is_percent ? *number / 100 : *number;
}

bool glob_names(const std::string& glob, const std::string& name) {
  // Other tools' keys hold brackets, which a glob would not take literally.
  return glob == name || matches_glob(glob, name);
}

Policy parse_policy(const std::string& text, const fs::path& file) {
  const YamlNode root = parse_yaml(text, file);
  root.allow_only({"threshold", "thresholds", "limits", "report_only", "removed", "acknowledged"});
  Policy policy;
  if (const YamlNode* threshold = root.find("threshold"))
    policy.threshold = read_fraction(threshold->scalar());
  if (const YamlNode* thresholds = root.find("thresholds")) {
    for (const YamlNode& entry : thresholds->map())
      policy.thresholds.push_back({entry.key.text, read_fraction(entry.scalar())});
  }
  if (const YamlNode* limits = root.find("limits")) {
    for (const YamlNode& entry : limits->map()) policy.limits.push_back(read_limit(entry));
  }
  for (auto [key, globs] :
       {std::pair{"report_only", &policy.report_only}, {"removed", &policy.removed}}) {
    const YamlNode* node = root.find(key);
    if (node == nullptr) continue;
    for (const Value& glob : node->values()) globs->push_back(glob.text);
  }
  const YamlNode* acknowledged = root.find("acknowledged");
  const bool is_empty_list = acknowledged != nullptr &&
                             acknowledged->kind == YamlNode::Kind::kList &&
                             acknowledged->children.empty();
  if (acknowledged != nullptr && !is_empty_list) {
    for (const YamlNode& entry : acknowledged->map())
      policy.acknowledged[entry.key.text] = read_acknowledgement(entry);
  }
  return policy;
}

std::optional<double> Policy::threshold_for(const ComparisonRow& row) const {
  for (const Threshold& rule : thresholds) {
    if (applies(rule.glob, row)) return rule.fraction;
  }
  return threshold;
}

bool Policy::is_report_only(const ComparisonRow& row) const {
  return any_applies(report_only, row);
}

bool Policy::is_removed(const ComparisonRow& row) const { return any_applies(removed, row); }

void Policy::enforce(ComparisonRow& row) const {
  for (const Limit& limit : limits) {
    if (!row.treatment || row.verdict > Verdict::kRegressed || !glob_names(limit.glob, row.metric))
      continue;
    const bool above = limit.max && *row.treatment > *limit.max;
    const bool below = limit.min && *row.treatment < *limit.min;
    if (!above && !below) continue;
    row.verdict = Verdict::kRegressed;
    row.derived = false;
    row.note = fmt::format("{} the policy's limit of {}", above ? "above" : "below",
                           format_quantity(above ? *limit.max : *limit.min, row.info.unit));
  }
  const bool excused =
      row.verdict == Verdict::kMissing && ((subset && row.left_out) || is_removed(row));
  if (excused && row.left_out) row.note.clear();
  row.report_only = row.report_only || excused || is_report_only(row);
}

void Policy::enforce(Comparison& comparison) const {
  for (ComparisonRow& row : comparison.rows) enforce(row);
  for (const Limit& limit : limits) {
    if (std::ranges::any_of(comparison.rows, [&](const ComparisonRow& row) {
          return glob_names(limit.glob, row.metric);
        }))
      continue;
    comparison.notes.push_back(fmt::format(
        "The policy's limit on '{}' matches no metric's key, so it guards nothing.", limit.glob));
  }
}

OptionSpecs policy_options() {
  using enum OptionSpec::Kind;
  using enum OptionSpec::Scope;
  return {
      {"threshold", 0, kSingle, kCommandLine, "SHARE",
       "The smallest change that matters, such as 2% or 0.02", "Verdicts"},
      {"policy", 0, kSingle, kCommandLine, "FILE", "A YAML of thresholds, limits and exemptions",
       "Verdicts"},
      {"subset", 0, kSwitch, kCommandLine, "", "Accept cases that the treatment leaves out",
       "Verdicts"},
      {"strict", 0, kSwitch, kCommandLine, "", "Exit 1 on an inconclusive row too", "Verdicts"},
  };
}

Policy read_policy(const Options& options) {
  const Value* file = options.find("policy");
  Policy policy =
      file == nullptr ? Policy{} : parse_policy(read_yaml_text(file->as_path()), file->as_path());
  if (const Value* threshold = options.find("threshold"))
    policy.threshold = read_fraction(*threshold);
  policy.subset = options.is_on("subset");
  policy.strict = options.is_on("strict");
  return policy;
}

}  // namespace userbench
