#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "analysis/compare/comparison.hpp"

// Estimates the ratio of treatment to control from each kind of data. Values must be above 0.
// `alpha` is the metric's share of kSuiteAlpha. docs/methods.md gives the methods.
namespace userbench {

/// The chance of any false alarm in a whole comparison.
inline constexpr double kSuiteAlpha = 0.05;

struct Evidence {
  Basis basis = Basis::kThreshold;
  /// The logarithm of treatment over control. The confidence interval is in logarithms too.
  double log_ratio = 0;
  std::optional<Interval> interval;
  /// A reason not to believe the estimate, which makes the verdict inconclusive.
  std::string doubt;
  /// The number of pairs, or of runs in the smaller group, if more would narrow the interval.
  std::size_t samples = 0;
  /// A note to print beside a change. It does not alter the verdict.
  std::string caveat;

  [[nodiscard]] Evidence inverted() const;
  /// Returns a copy with the estimate moved to `center`, and an interval of the same width.
  [[nodiscard]] Evidence centered_on(double center) const;
};

/// A metric's value in each run of the control, or of the treatment.
struct RunValues {
  std::vector<double> values;
  /// Each run's place in time among all the runs of both control and treatment.
  std::vector<double> order;
};

/// Needs three runs in all. If one group has a single run, the other's runs serve as its history.
Evidence evidence_from_runs(const RunValues& control, const RunValues& treatment, double alpha);

/// How a metric moves from run to run when nothing has changed, in logarithms.
struct RunNoise {
  double deviation = 0;
  std::size_t runs = 0;
  /// The furthest that one run strayed from those around it.
  double worst_spike = 0;
};

inline constexpr std::size_t kFewestHistoryRuns = 5;
/// A shorter history may hold no example of the bad runs that the machine has.
inline constexpr std::size_t kAmpleHistoryRuns = 20;

/// `history` is in time order. Lasting changes in it are not taken for noise.
RunNoise measure_run_noise(std::span<const double> history);

Evidence evidence_from_history(double control, double treatment, const RunNoise& noise,
                               double alpha);

/// Compares the steps of one control run and one treatment run. Each needs two or more, in order.
Evidence evidence_from_steps(std::span<const double> control, std::span<const double> treatment,
                             double alpha);

}  // namespace userbench
