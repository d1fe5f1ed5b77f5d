#include "analysis/compare/judge.hpp"

#include <cmath>

#include "base/units.hpp"

namespace userbench {
namespace {

std::string what_would_decide(const Evidence& evidence, double threshold) {
  if (evidence.samples == 0 || !evidence.doubt.empty())
    return "several runs of each, or 'userbench ab', would decide it";
  // An interval narrows with the square root of the samples, and must clear zero or the threshold.
  constexpr double kMostWorthTrying = 1000;
  const double change = std::abs(evidence.log_ratio);
  const double room = change > std::log1p(threshold) ? change : std::log1p(threshold) - change;
  const double shrink = (evidence.interval->high - evidence.interval->low) / 2 / room;
  const double needed = std::floor(static_cast<double>(evidence.samples) * shrink * shrink) + 1;
  if (evidence.basis == Basis::kPaired) {
    if (needed > kMostWorthTrying) return "a larger --threshold would decide it";
    return fmt::format("about {} pairs would decide it ({} ran): raise the budget or --threshold",
                       needed, evidence.samples);
  }
  if (needed > kMostWorthTrying) return "'userbench ab' would decide it";
  return fmt::format("up to {} alternating runs of each, or 'userbench ab' would decide it",
                     needed);
}

std::string explain_inconclusive(const Evidence& evidence, double threshold) {
  std::string known = evidence.doubt + ", so this rules out nothing";
  if (evidence.doubt.empty()) {
    known = fmt::format("rules out a change below {} or above {}",
                        format_change(std::exp(evidence.interval->low)),
                        format_change(std::exp(evidence.interval->high)));
  }
  return fmt::format("{}; {}", known, what_would_decide(evidence, threshold));
}

}  // namespace

double default_threshold(Basis basis) { return basis < Basis::kSteps ? 0.03 : 0.07; }

Verdict judge(const Evidence& evidence, Better better, double threshold) {
  if (!evidence.doubt.empty()) return Verdict::kInconclusive;
  constexpr double kRounding = 1e-12;  // exactly the threshold is not past it
  const double limit = std::log1p(threshold) + kRounding;
  const double change = evidence.log_ratio;
  const Interval interval = evidence.interval.value_or(Interval{change, change});
  if (std::abs(change) > limit && (interval.low > 0 || interval.high < 0))
    return (change > 0) == (better == Better::kLower) ? Verdict::kRegressed : Verdict::kImproved;
  return interval.low >= -limit && interval.high <= limit ? Verdict::kUnchanged
                                                          : Verdict::kInconclusive;
}

void conclude(ComparisonRow& row, const Evidence& evidence, double threshold) {
  row.basis = evidence.basis;
  row.threshold = threshold;
  row.ratio = std::exp(evidence.log_ratio);
  if (evidence.interval) {
    // Two or three samples can give a bound too large for a double.
    const auto bounded = [](double log) { return std::exp(std::clamp(log, -100.0, 100.0)); };
    row.interval = {bounded(evidence.interval->low), bounded(evidence.interval->high)};
  }
  row.verdict = judge(evidence, row.info.better, threshold);
  if (row.verdict == Verdict::kInconclusive) row.note = explain_inconclusive(evidence, threshold);
  if (is_change(row.verdict)) row.note = evidence.caveat;
}

void conclude_without_ratio(ComparisonRow& row) {
  const auto [low, high] = std::minmax({row.control.value_or(0), row.treatment.value_or(0)});
  if (row.info.better == Better::kHigher && low == 0 && high > 0) {
    row.verdict = row.treatment == 0 ? Verdict::kRegressed : Verdict::kImproved;
    row.note = row.treatment == 0 ? "it fell to zero" : "it rose from zero";
  } else {
    row.verdict = Verdict::kInconclusive;
    row.note = "a value of zero or less gives no ratio; a limit in --policy can judge it";
  }
}

}  // namespace userbench
