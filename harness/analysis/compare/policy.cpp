#include "analysis/compare/policy.hpp"

#include "base/text.hpp"
#include "base/units.hpp"

namespace userbench {
namespace {

bool applies(const std::string& glob, const ComparisonRow& row) {
  return glob_names(glob, row.metric) || glob_names(glob, row.info.case_id);
}

bool any_applies(const std::vector<std::string>& globs, const ComparisonRow& row) {
  return std::ranges::any_of(globs, [&](const std::string& glob) { return applies(glob, row); });
}

}  // namespace

bool glob_names(const std::string& glob, const std::string& name) {
  // Other tools' keys hold brackets, which a glob would not take literally.
  return glob == name || matches_glob(glob, name);
}

std::optional<double> Policy::threshold_for(const ComparisonRow& row) const {
  for (const Threshold& rule : thresholds)
    if (applies(rule.glob, row)) return rule.fraction;
  return threshold;
}

bool Policy::is_report_only(const ComparisonRow& row) const {
  return row.info.quantity.starts_with(quantity::kCounterPrefix) || any_applies(report_only, row);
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

}  // namespace userbench
