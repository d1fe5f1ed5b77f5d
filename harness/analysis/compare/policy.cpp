#include "analysis/compare/policy.hpp"

#include "base/text.hpp"
#include "base/units.hpp"

namespace userbench {
namespace {

bool applies(const std::string& glob, const ComparisonRow& row) {
  return glob_names(glob, row.metric) || glob_names(glob, row.info.case_id);
}

/// Whoever knows a case's latency to be noisy means its sustained time too.
bool applies_through_latency(const std::string& glob, const ComparisonRow& row) {
  return row.info.quantity == quantity::kSustained &&
         glob_names(glob, fmt::format("{}_{}", row.info.case_id, quantity::kLatency));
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
  for (const auto matches : {applies, applies_through_latency}) {
    for (const Threshold& rule : thresholds)
      if (matches(rule.glob, row)) return rule.fraction;
  }
  return threshold;
}

bool Policy::is_report_only(const ComparisonRow& row) const {
  return row.info.quantity.starts_with(quantity::kCounterPrefix) || is_exempt(row) ||
         std::ranges::any_of(report_only, [&](const std::string& glob) {
           return applies_through_latency(glob, row);
         });
}

bool Policy::is_exempt(const ComparisonRow& row) const { return any_applies(report_only, row); }

bool Policy::has_limit_on(const std::string& key) const {
  return std::ranges::any_of(limits,
                             [&](const Limit& limit) { return glob_names(limit.glob, key); });
}

std::optional<std::string> Policy::breach(const std::string& key, double value,
                                          const std::string& unit) const {
  for (const Limit& limit : limits) {
    const bool above = limit.max && value > *limit.max;
    const bool below = limit.min && value < *limit.min;
    if ((above || below) && glob_names(limit.glob, key)) {
      return fmt::format("{} the policy's limit of {}", above ? "above" : "below",
                         format_quantity(above ? *limit.max : *limit.min, unit));
    }
  }
  return std::nullopt;
}

bool Policy::is_removed(const ComparisonRow& row) const { return any_applies(removed, row); }

void Policy::enforce(ComparisonRow& row) const {
  if (const std::optional<std::string> note =
          row.treatment && row.verdict <= Verdict::kRegressed
              ? breach(row.metric, *row.treatment, row.info.unit)
              : std::nullopt) {
    row.verdict = Verdict::kRegressed;
    row.derived = false;
    row.note = *note;
    row.report_only = is_exempt(row);
    return;
  }
  const bool excused =
      row.verdict == Verdict::kMissing && ((subset && row.left_out) || is_removed(row));
  if (excused && row.left_out) row.note.clear();
  row.report_only = row.report_only || excused || is_report_only(row);
}

void Policy::enforce(Comparison& comparison) const {
  for (ComparisonRow& row : comparison.rows) enforce(row);
}

}  // namespace userbench
