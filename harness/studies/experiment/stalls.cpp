#include "studies/experiment/stalls.hpp"

#include <cmath>

#include "analysis/statistics/estimate.hpp"
#include "analysis/statistics/sequential.hpp"
#include "base/statistics.hpp"

namespace userbench {
namespace {

/// Returns the share of the time that goes to steps which are slow in most of the processes.
double share_of_repeated_work(const std::vector<const TimedProcess*>& processes) {
  std::map<std::int64_t, std::vector<double>> excess_by_step;
  for (const TimedProcess* process : processes) {
    const std::vector<double>& steps_ms = process->steps.steps_ms;
    const double usual_ms = median(steps_ms);
    std::int64_t step = process->facts.steps_run - std::ssize(steps_ms);
    for (const double ms : steps_ms) excess_by_step[step++].push_back((ms / usual_ms) - 1);
  }
  std::vector<double> excesses;
  for (const std::vector<double>& excess : excess_by_step | std::views::values)
    if (2 * excess.size() > processes.size()) excesses.push_back(median(excess));
  return excesses.empty() ? INFINITY : mean(excesses);
}

}  // namespace

bool has_only_stalls(const SampleTally& tally, std::size_t variant, double threshold) {
  // Work that comes at random could hide among stalls, so it must be known to be less than this.
  constexpr double kMostHidden = 0.02;
  const std::vector<PairSamples> means = tally.pairs(0, variant, quantity::kSustained);
  const std::vector<PairSamples> medians = tally.pairs(0, variant, quantity::kLatency);
  if (means.size() < kFirstCheck || means.size() != medians.size()) return false;
  std::vector<double> gaps;
  gaps.reserve(means.size());
  for (std::size_t pair = 0; pair < means.size(); ++pair)
    gaps.push_back(pair_log_ratio(means[pair]).value_or(0) -
                   pair_log_ratio(medians[pair]).value_or(0));
  const Interval gap = estimate_mean(gaps).interval(kSuiteAlpha);
  const double repeated =
      share_of_repeated_work(tally.processes(variant)) - share_of_repeated_work(tally.processes(0));
  return gap.low <= 0 && gap.high >= 0 && std::max(-gap.low, gap.high) < kMostHidden &&
         std::abs(repeated) < threshold / 2;
}

}  // namespace userbench
