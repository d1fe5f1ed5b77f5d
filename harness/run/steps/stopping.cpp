#include "run/steps/stopping.hpp"

#include <cmath>
#include <numeric>

#include "analysis/statistics/cycles.hpp"
#include "base/statistics.hpp"

namespace userbench {
namespace {

/// Short steps are requested in batches of about this long, so that the exchange between them
/// is rare and the progress bar still moves.
constexpr double kBatchMs = 100;
constexpr double kLargestBatch = 10'000;

/// Warm-up has settled when the medians of its middle and last thirds are this close.
constexpr double kSettledWithin = 0.05;
constexpr std::size_t kFewestToSettle = 6;
constexpr double kShortestWarmupMs = 200;

/// The median is tight when its 95% confidence interval is within this fraction either way. That is
/// believed only after a second of steps, because neighbouring steps resemble each other.
constexpr double kTightWithin = 0.01;
/// Processes differ by about this much, so more steps of one are worth only a share of the budget.
constexpr double kTightAtLastWithin = 0.03;
constexpr double kShareForTightest = 0.25;
constexpr std::size_t kFewestForTight = 10;
constexpr double kShortestTimingMs = 1000;
/// Sustained time is known once one slow step more or less would move it by no more than this.
constexpr double kHeaviestStepShare = 0.02;

constexpr std::size_t kFewestTimedSteps = 5;
/// Every step is kept in the summary; this many are enough however short they are.
constexpr std::size_t kPlentyOfSteps = 10'000;
constexpr std::size_t kMostForMean = 10 * kPlentyOfSteps;

double sum(std::span<const double> steps_ms) {
  return std::accumulate(steps_ms.begin(), steps_ms.end(), 0.0);
}

/// A batch is at most the steps so far, so a few quick steps cannot commit us to many slow ones.
int next_batch(std::span<const double> steps_ms, double time_left_ms) {
  if (steps_ms.empty()) return 1;
  const double fitting = std::min(kBatchMs, time_left_ms) / steps_ms.back();
  return static_cast<int>(
      std::clamp(fitting, 1.0, std::min(kLargestBatch, static_cast<double>(steps_ms.size()))));
}

Decision decide_by_count(int count, std::span<const double> steps_ms, std::string_view reason) {
  const int done = static_cast<int>(steps_ms.size());
  if (done >= count) return {.reason = reason};
  return {.more_steps = std::min(count - done, next_batch(steps_ms, kBatchMs)),
          .progress = static_cast<double>(done) / count};
}

bool has_settled(std::span<const double> warmup_ms) {
  if (warmup_ms.size() < kFewestToSettle) return false;
  if (sum(warmup_ms) < kShortestWarmupMs && warmup_ms.size() < kPlentyOfSteps) return false;
  const std::size_t third = warmup_ms.size() / 3;
  const double before = median(warmup_ms.last(2 * third).first(third));
  return std::abs((median(warmup_ms.last(third)) / before) - 1) <= kSettledWithin;
}

bool is_tight(std::span<const double> steps_ms, double budget_s) {
  if (steps_ms.size() < kFewestForTight) return false;
  if (sum(steps_ms) < kShortestTimingMs && steps_ms.size() < kPlentyOfSteps) return false;
  const std::optional<Interval> interval = median_interval(steps_ms);
  const double middle = median(steps_ms);
  const double within =
      sum(steps_ms) < kShareForTightest * budget_s * 1e3 ? kTightWithin : kTightAtLastWithin;
  return interval && interval->low >= middle * (1 - within) &&
         interval->high <= middle * (1 + within) &&
         (heaviest_share(steps_ms) <= kHeaviestStepShare || steps_ms.size() >= kMostForMean);
}

}  // namespace

Decision decide_warmup(const Pacing& pacing, std::span<const double> warmup_ms) {
  if (pacing.warmup_steps) return decide_by_count(*pacing.warmup_steps, warmup_ms, "nwarmup");
  if (has_settled(warmup_ms)) return {.reason = "settled"};
  const double allowed_ms = pacing.budget_s * 1e3 / 2;
  const double left_ms = allowed_ms - sum(warmup_ms);
  if (!warmup_ms.empty() && warmup_ms.back() > left_ms) return {.reason = "budget"};
  return {.more_steps = next_batch(warmup_ms, left_ms), .progress = 1 - (left_ms / allowed_ms)};
}

Decision decide_timing(const Pacing& pacing, std::span<const double> warmup_ms,
                       std::span<const double> steps_ms, std::size_t wanted_steps) {
  if (pacing.timed_steps) return decide_by_count(*pacing.timed_steps, steps_ms, "niter");
  if (steps_ms.size() >= wanted_steps && is_tight(steps_ms, pacing.budget_s))
    return {.reason = "tight"};
  const double budget_ms = pacing.budget_s * 1e3;
  // A long --nwarmup may overrun its half of the budget, but the timed steps keep their half.
  const double allowed_ms = budget_ms - std::min(sum(warmup_ms), budget_ms / 2);
  const double left_ms = allowed_ms - sum(steps_ms);
  if (left_ms <= 0 && steps_ms.size() >= kFewestTimedSteps) return {.reason = "budget"};
  return {.more_steps = next_batch(steps_ms, left_ms),
          .progress = std::min(1 - (left_ms / allowed_ms),
                               static_cast<double>(steps_ms.size()) / kFewestTimedSteps)};
}

}  // namespace userbench
