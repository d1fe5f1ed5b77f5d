#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "analysis/compare/comparison.hpp"

// What each kind of data says about a ratio. Values must be above 0. Each `alpha` is the metric's
// share of the suite's false alarms. docs/comparing.md gives the methods.
namespace userbench {

/// The chance of any false alarm in a whole comparison.
inline constexpr double kSuiteAlpha = 0.05;

struct Evidence {
  Basis basis = Basis::kThreshold;
  /// The logarithm of treatment over control, as is the interval.
  double log_ratio = 0;
  std::optional<Interval> interval;
  /// A reason not to believe it, which makes the verdict inconclusive.
  std::string doubt;
  /// Runs a side, or pairs, where more of them would narrow the interval.
  std::size_t samples = 0;
  /// To be said beside a change, though it leaves the verdict standing.
  std::string caveat;

  [[nodiscard]] Evidence inverted() const;
  /// With the same uncertainty.
  [[nodiscard]] Evidence centered_on(double center) const;
};

/// One side's value in each of its runs.
struct RunValues {
  std::vector<double> values;
  /// Each run's place in time among the runs of both sides.
  std::vector<double> order;
};

/// Needs three runs in all. Where one side has a single run, the other's serve as its history.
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

/// The steps of one run a side, in order; needs two a side.
Evidence evidence_from_steps(std::span<const double> control, std::span<const double> treatment,
                             double alpha);

}  // namespace userbench
