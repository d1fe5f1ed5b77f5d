#include "analysis/compare/comparison.hpp"

#include <cmath>

#include "base/errors.hpp"

namespace userbench {

Verdict Comparison::verdict() const {
  std::optional<Verdict> most_pressing;
  for (const ComparisonRow& row : rows) {
    if (row.counts()) most_pressing = std::max(most_pressing.value_or(row.verdict), row.verdict);
  }
  return most_pressing.value_or(Verdict::kUnchanged);
}

std::optional<double> Comparison::geometric_mean() const {
  std::set<std::string_view> with_latency;
  for (const ComparisonRow& row : rows)
    if (row.info.quantity == quantity::kLatency) with_latency.insert(row.info.case_id);
  std::vector<double> logs;
  for (const ComparisonRow& row : rows) {
    if (!row.ratio || !row.basis || row.derived) continue;
    if (row.info.quantity == quantity::kLatency) logs.push_back(std::log(*row.ratio));
    if (row.info.quantity == quantity::kThroughput && !with_latency.contains(row.info.case_id))
      logs.push_back(-std::log(*row.ratio));
  }
  return logs.empty() ? std::nullopt : std::optional(std::exp(mean(logs)));
}

int Comparison::exit_status(bool strict) const {
  const Verdict overall = verdict();
  if (overall >= Verdict::kMissing) return kExitCaseFailed;
  return overall >= (strict ? Verdict::kInconclusive : Verdict::kRegressed) ? kExitRegressed
                                                                            : kExitOk;
}

}  // namespace userbench
