#include "analysis/compare/comparison.hpp"

#include <algorithm>
#include <cmath>

#include "base/enum_names.hpp"
#include "base/errors.hpp"

namespace userbench {
namespace {

constexpr EnumNames<Verdict, 7> kVerdicts{
    {"new", "unchanged", "improved", "inconclusive", "regressed", "missing", "failed"}};
constexpr EnumNames<Basis, 5> kBases{{"paired", "runs", "history", "steps", "threshold"}};

}  // namespace

std::string_view to_string(Verdict verdict) { return kVerdicts.name(verdict); }
std::string_view to_string(Basis basis) { return kBases.name(basis); }
std::optional<Verdict> parse_verdict(std::string_view text) { return kVerdicts.parse(text); }
std::optional<Basis> parse_basis(std::string_view text) { return kBases.parse(text); }

Verdict Comparison::verdict() const {
  std::optional<Verdict> most_pressing;
  for (const ComparisonRow& row : rows) {
    if (!row.report_only && !row.derived)
      most_pressing = std::max(most_pressing.value_or(row.verdict), row.verdict);
  }
  return most_pressing.value_or(Verdict::kUnchanged);
}

std::optional<double> Comparison::geometric_mean() const {
  std::vector<double> logs;
  for (const ComparisonRow& row : rows) {
    if (!row.ratio || !row.basis || row.derived) continue;
    if (row.info.quantity == "latency") logs.push_back(std::log(*row.ratio));
    const bool has_latency = std::ranges::any_of(rows, [&](const ComparisonRow& other) {
      return other.info.quantity == "latency" && other.info.case_id == row.info.case_id;
    });
    if (row.info.quantity == "throughput" && !has_latency) logs.push_back(-std::log(*row.ratio));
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
