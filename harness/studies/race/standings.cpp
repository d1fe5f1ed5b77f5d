#include "studies/race/standings.hpp"

#include <cmath>

#include "analysis/statistics/estimate.hpp"
#include "analysis/statistics/sequential.hpp"
#include "studies/experiment/paired_test.hpp"

namespace userbench {
namespace {

/// No noise explains the first ratio. The second counts only if the two can be told apart as well.
constexpr double kHopelessRatio = 2;
constexpr double kLosingRatio = 1.25;
/// A few processes cannot show their own spread, so their interval assumes this standard deviation
/// between pairs of them. It is more than a shared machine usually has.
constexpr double kUsualLuck = 0.04;
constexpr double kAmpleDegrees = 1000;
constexpr double kPreciseHalfWidth = 0.02;
/// A few processes can agree by chance, so stopping early needs this many.
constexpr std::size_t kFewestToStop = 8;

/// The errors of separate estimates add as squares.
bool are_apart(const Evidence& first, const Evidence& second) {
  if (!first.interval || !second.interval) return false;
  return 2 * std::abs(first.log_ratio - second.log_ratio) >
         std::hypot(first.interval->high - first.interval->low,
                    second.interval->high - second.interval->low);
}

}  // namespace

std::vector<double> costs_of(const Series& series) {
  return mapped(series.samples,
                [&](double value) { return series.better == Better::kLower ? value : 1 / value; });
}

Standings::Standings(std::size_t entries)
    : alpha_(kSuiteAlpha / std::max(1.0, static_cast<double>(entries) - 1)) {}

double Standings::reference_cost() const {
  return median(mapped(lineups_, [](const Rounds& lineup) { return median(lineup.at(0)); }));
}

std::optional<Evidence> Standings::contrast(std::size_t baseline, std::size_t entry) const {
  std::vector<double> log_ratios;
  std::vector<double> rounds;
  for (const Rounds& lineup : lineups_) {
    if (!lineup.contains(baseline) || !lineup.contains(entry)) continue;
    log_ratios.push_back(pair_log_ratio({lineup.at(baseline), lineup.at(entry)}).value_or(0));
    for (std::size_t round = 0; round < lineup.at(entry).size(); ++round)
      rounds.push_back(
          pair_log_ratio({{lineup.at(baseline)[round]}, {lineup.at(entry)[round]}}).value_or(0));
  }
  if (log_ratios.empty()) return std::nullopt;
  Evidence evidence{.log_ratio = median(log_ratios)};
  if (baseline == entry) {
    evidence.interval = {0, 0};
  } else if (log_ratios.size() >= kFirstCheck) {
    const Estimate estimate = estimate_trimmed_mean(log_ratios);
    evidence = {.basis = Basis::kPaired,
                .log_ratio = estimate.center,
                .interval = estimate.interval(alpha_)};
  } else if (rounds.size() > 1) {
    const double luck =
        Estimate{0, kUsualLuck / std::sqrt(log_ratios.size()), kAmpleDegrees}.half_width(alpha_);
    const double width = std::hypot(estimate_trimmed_mean(rounds).half_width(alpha_), luck);
    evidence.interval = {evidence.log_ratio - width, evidence.log_ratio + width};
  }
  evidence.samples = log_ratios.size();
  return evidence;
}

std::optional<Evidence> Standings::against_reference(std::size_t entry) const {
  return contrast(0, entry);
}

bool Standings::can_tell_apart(std::size_t first, std::size_t second) const {
  const std::optional<Evidence> direct = contrast(first, second);
  if (direct && direct->basis == Basis::kPaired)
    return are_apart(*direct, {.interval = Interval{0, 0}});
  return are_apart(against_reference(first).value_or(Evidence{}),
                   against_reference(second).value_or(Evidence{}));
}

double Standings::lowest_cost(std::size_t entry) const {
  double lowest = std::numeric_limits<double>::infinity();
  for (const Rounds& lineup : lineups_)
    if (lineup.contains(entry)) lowest = std::min(lowest, std::ranges::min(lineup.at(entry)));
  return lowest;
}

bool Standings::is_clearly_slower(std::size_t entry, std::size_t rival) const {
  const double ratio = std::exp(against_reference(entry).value_or(Evidence{}).log_ratio -
                                against_reference(rival).value_or(Evidence{}).log_ratio);
  // A disturbance may have slowed only the reference, which leaves the two's own times as they
  // were.
  if (lowest_cost(entry) < kLosingRatio * lowest_cost(rival)) return false;
  return ratio > kHopelessRatio || (ratio > kLosingRatio && can_tell_apart(entry, rival));
}

bool Standings::is_precise(std::size_t entry) const {
  const std::optional<Evidence> evidence = against_reference(entry);
  return evidence && evidence->samples >= kFewestToStop && evidence->interval &&
         evidence->interval->high - evidence->interval->low <= 2 * kPreciseHalfWidth;
}

}  // namespace userbench
