#include "analysis/compare/evidence.hpp"

#include <cmath>
#include <numbers>

#include "analysis/statistics/estimate.hpp"
#include "analysis/statistics/noise.hpp"
#include "base/sequences.hpp"

namespace userbench {
namespace {

constexpr const char* kLoneRunCaveat =
    "this rests on one run, and the history is too short to rule out a chance slow run; run it "
    "again to confirm";

std::vector<double> logs_of(std::span<const double> values) {
  return mapped(values, [](double value) { return std::log(value); });
}

Interval around(double center, double half_width) {
  return {center - half_width, center + half_width};
}

double percent(double log_ratio) { return 100 * std::expm1(log_ratio); }

/// A trend within control and treatment, carried across the gap between them, may explain a change.
std::string doubt_from_trend(const Points& control, const Points& treatment,
                             const Interval& difference) {
  constexpr double kTrendAlpha = 0.2;
  constexpr std::size_t kFewestForTrend = 8;
  if (control.x.size() + treatment.x.size() < kFewestForTrend) return "";
  const Estimate slope = estimate_common_slope(control, treatment);
  const double carried = slope.center * (mean(treatment.x) - mean(control.x));
  const bool explains_it = (difference.low > 0 && carried > difference.low) ||
                           (difference.high < 0 && carried < difference.high);
  if (!explains_it || std::abs(slope.center) <= slope.half_width(kTrendAlpha)) return "";
  return fmt::format(
      "the runs drift by {:+.1f}% each, which could explain it; run the control and the treatment "
      "alternately",
      percent(slope.center));
}

/// The logarithms of the medians of up to five consecutive stretches.
std::vector<double> stretches(std::span<const double> steps) {
  const std::size_t count = std::min<std::size_t>(5, steps.size());
  std::vector<double> medians;
  for (std::size_t i = 0; i < count; ++i) {
    const std::size_t begin = i * steps.size() / count;
    medians.push_back(
        std::log(median(steps.subspan(begin, ((i + 1) * steps.size() / count) - begin))));
  }
  return medians;
}

/// How far the 5th or the 95th percentile is from the median.
double excursion_of(std::span<const double> steps) {
  return std::log(
      std::max(quantile(steps, 0.95) / median(steps), median(steps) / quantile(steps, 0.05)));
}

/// A disturbance casts doubt when it is large both in itself and relative to the change.
std::string doubt_from_steadiness(std::string_view side, std::span<const double> steps,
                                  double change) {
  const std::size_t third = std::max<std::size_t>(1, steps.size() / 3);
  const double drift = std::log(median(steps.last(third)) / median(steps.first(third)));
  if (std::abs(drift) > std::max(0.05, change / 3))
    return fmt::format("the {}'s steps drifted by {:+.0f}% during its run", side, percent(drift));
  if (const double spread = relative_spread(steps); spread > std::max(0.1, change / 2)) {
    return fmt::format("the machine was disturbed: the {}'s steps have an IQR of {:.0f}%", side,
                       100 * spread);
  }
  return "";
}

std::string doubt_from_fastest(std::span<const double> control, std::span<const double> treatment,
                               double log_ratio) {
  constexpr double kFastest = 0.05;
  const double fastest = std::log(quantile(treatment, kFastest) / quantile(control, kFastest));
  if (std::abs(fastest - log_ratio) <= std::max(0.04, std::abs(log_ratio) / 3)) return "";
  return fmt::format("the median moved by {:+.0f}% but the fastest steps by {:+.0f}%",
                     percent(log_ratio), percent(fastest));
}

}  // namespace

Evidence Evidence::inverted() const {
  Evidence inverse = *this;
  inverse.log_ratio = -log_ratio;
  if (interval) inverse.interval = {-interval->high, -interval->low};
  return inverse;
}

Evidence Evidence::centered_on(double center) const {
  Evidence moved = *this;
  moved.log_ratio = center;
  if (interval) moved.interval = around(center, (interval->high - interval->low) / 2);
  return moved;
}

Evidence evidence_from_runs(const RunValues& control, const RunValues& treatment, double alpha) {
  // Outliers make a t interval a little too short this far out in its tail.
  constexpr double kMarginForOutliers = 0.5;
  // A machine's speed drifts, and more runs in a row do not average that out. If control and
  // treatment were measured one after the other, each counts as at most this many runs.
  constexpr double kMostRunsInARow = 2.5;
  const std::vector<double> before = logs_of(control.values);
  const std::vector<double> after = logs_of(treatment.values);
  const auto [fewer, more] = std::minmax({before.size(), after.size()});
  const double separation =
      std::min(1.0, 2 * std::abs(mean(treatment.order) - mean(control.order)) /
                        static_cast<double>(fewer + more));
  const double independent = (1 / static_cast<double>(fewer)) + (1 / static_cast<double>(more));
  const double in_a_row = separation * separation * 2 / kMostRunsInARow;

  Estimate difference = estimate_difference(before, after);
  difference.standard_error =
      std::max(difference.standard_error, kLeastDeviation * std::sqrt(independent));
  difference.standard_error *= std::sqrt(std::max(1.0, in_a_row / independent));
  const Interval interval = difference.interval(alpha * kMarginForOutliers);
  return {.basis = fewer == 1 ? Basis::kHistory : Basis::kRuns,
          .log_ratio = difference.center,
          .interval = interval,
          .doubt = doubt_from_trend({control.order, before}, {treatment.order, after}, interval),
          .samples = fewer == 1 ? 0 : fewer,
          .caveat = fewer == 1 ? kLoneRunCaveat : ""};
}

RunNoise measure_run_noise(std::span<const double> history) {
  /// The 75th percentile of the absolute difference of two standard normal values.
  constexpr double kThirdQuartileOfMoves = 1.627;
  const std::vector<double> logs = logs_of(history);
  std::vector<double> moves;
  for (std::size_t i = 1; i < logs.size(); ++i) moves.push_back(std::abs(logs[i] - logs[i - 1]));
  RunNoise noise{
      .deviation = std::max(kLeastDeviation, quantile(moves, 0.75) / kThirdQuartileOfMoves),
      .runs = logs.size()};

  // A running median follows a lasting change and not a spike. The last run could be either.
  constexpr std::size_t kWindow = 5;
  for (std::size_t i = 0; i + 1 < logs.size(); ++i) {
    const std::size_t begin = std::min(i - std::min(i, kWindow / 2), logs.size() - kWindow);
    const double spike = std::abs(logs[i] - median(std::span(logs).subspan(begin, kWindow)));
    noise.worst_spike = std::max(noise.worst_spike, spike);
  }
  return noise;
}

Evidence evidence_from_history(double control, double treatment, const RunNoise& noise,
                               double alpha) {
  // A quantile of differences is about as precise as a deviation from a third as many runs.
  const Estimate estimate{
      .center = std::log(treatment / control),
      .standard_error = noise.deviation * std::numbers::sqrt2,
      .degrees_of_freedom = std::clamp(static_cast<double>(noise.runs) / 3, 3.0, 10.0)};
  // An unchanged program has had a bad run before, so either run may be another, and a worse one.
  constexpr double kSpikeMargin = 2;
  const double spike = kSpikeMargin * noise.worst_spike;
  return {.basis = Basis::kHistory,
          .log_ratio = estimate.center,
          .interval = around(estimate.center, std::max(estimate.half_width(alpha), spike)),
          .caveat = noise.runs < kAmpleHistoryRuns ? kLoneRunCaveat : ""};
}

Evidence evidence_from_steps(std::span<const double> control, std::span<const double> treatment,
                             double alpha) {
  // Two processes differ by more than their own steps show: by a few percent on a quiet machine.
  // Also, a speed that the machine reached for a few steps may last for a whole run.
  constexpr double kBetweenProcesses = 0.04;
  constexpr double kPerExcursion = 2;
  const double log_ratio = std::log(median(treatment) / median(control));
  const double excursion = std::max(excursion_of(control), excursion_of(treatment));
  const double within =
      estimate_difference(stretches(control), stretches(treatment)).half_width(alpha);

  std::string doubt = doubt_from_steadiness("control", control, std::abs(log_ratio));
  if (doubt.empty()) doubt = doubt_from_steadiness("treatment", treatment, std::abs(log_ratio));
  if (doubt.empty()) doubt = doubt_from_fastest(control, treatment, log_ratio);
  return {.basis = Basis::kSteps,
          .log_ratio = log_ratio,
          .interval =
              around(log_ratio, std::hypot(within, kBetweenProcesses, kPerExcursion * excursion)),
          .doubt = doubt};
}

}  // namespace userbench
