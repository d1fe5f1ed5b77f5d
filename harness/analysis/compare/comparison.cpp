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
  // Sustained time says most about a case, and its throughput least.
  constexpr std::array<std::string_view, 3> kBest{quantity::kSustained, quantity::kLatency,
                                                  quantity::kThroughput};
  std::set<std::string_view> seen;
  std::vector<double> logs;
  for (const std::string_view measured : kBest) {
    for (const ComparisonRow& row : rows) {
      if (row.info.quantity != measured || !row.ratio || !row.basis || row.derived ||
          !seen.insert(row.info.case_id).second)
        continue;
      logs.push_back(std::log(*row.ratio) * (measured == quantity::kThroughput ? -1 : 1));
    }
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
