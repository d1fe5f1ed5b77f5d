#include "studies/doctor/resolution.hpp"

#include <cmath>

#include "analysis/compare/evidence.hpp"
#include "analysis/statistics/estimate.hpp"
#include "analysis/statistics/sequential.hpp"
#include "run/progress.hpp"
#include "studies/ab/ab.hpp"
#include "studies/experiment/live_pair.hpp"
#include "studies/experiment/paired_test.hpp"

namespace userbench {
namespace {

constexpr std::size_t kFewestPairs = 3;
/// An estimate falls this many standard errors short of the truth one time in five.
constexpr double kPowerMargin = 0.84;

}  // namespace

double smallest_change(std::span<const double> log_ratios, double pairs) {
  const double spread =
      estimate_mean(log_ratios).standard_error * std::sqrt(static_cast<double>(log_ratios.size()));
  const Estimate planned{.standard_error = spread / std::sqrt(pairs),
                         .degrees_of_freedom = pairs - 1};
  return std::expm1(planned.half_width(kSuiteAlpha * kFinalShare) +
                    (kPowerMargin * planned.standard_error));
}

Resolution measure_resolution(const Variant& variant, double seconds) {
  const TurnLimits limits{.budget_s = kDefaultAbBudgetS};
  Resolution found{.id = variant.planned.id, .budget_s = limits.budget_s};
  std::mt19937 random{std::random_device{}()};
  std::optional<TurnPlan> turns;
  std::vector<double> log_ratios;
  Progress progress(found.id + " against itself", 1, 1);
  const Clock::time_point start = Clock::now();
  while (log_ratios.size() < kFewestPairs || seconds_since(start) < seconds) {
    progress.update("taking turns", std::min(1.0, seconds_since(start) / seconds));
    LivePair pair({variant, variant}, {"/dev/null", "/dev/null"}, CaseDeadline(std::nullopt),
                  random() % 2);
    const BothSides<double> step_ms =
        warm_up(pair, limits, {pair.step(kControl, 1).front(), pair.step(kTreatment, 1).front()});
    if (!turns) turns = plan_turns(limits, step_ms, seconds_since(start));
    const PairTimes times = take_turns(pair, *turns, random);
    log_ratios.push_back(pair_log_ratio(times));
    found.step_ms = median(times.control_ms);
    found.worker_environment = pair.environment(kControl);
  }
  found.pairs = log_ratios.size();
  progress.finish("done");
  const double pair_s = seconds_since(start) / static_cast<double>(found.pairs);
  found.smallest_change =
      smallest_change(log_ratios, std::max(2.0, std::floor(limits.budget_s / pair_s)));
  return found;
}

}  // namespace userbench
