#include "studies/tune/referee.hpp"

#include <algorithm>
#include <cmath>

#include "analysis/statistics/estimate.hpp"
#include "analysis/statistics/sequential.hpp"
#include "base/errors.hpp"
#include "run/steps/outputs.hpp"
#include "studies/experiment/turns.hpp"

namespace userbench {
namespace {

/// Lax, as a wrong turn costs little, and the end result is measured afresh.
constexpr double kSearchAlpha = 0.1;
constexpr std::size_t kFewestRaceRounds = 3;
/// One lucky moment must not decide a race of short steps.
constexpr double kShortestRaceS = 0.5;
/// Of the budget, for one race that stays close.
constexpr double kLongestRaceShare = 0.025;

/// How long a candidate may be silent: a share of the budget, but far longer than the stock run's
/// whole set-up, since optimising a graph takes its time.
constexpr double kPatienceShare = 0.15;
constexpr double kLeastPatienceS = 10;
constexpr double kPatienceFactor = 10;

/// Of the budget, kept for confirming the result.
constexpr double kLeastReserve = 0.2;
constexpr double kMostReserve = 0.5;

}  // namespace

LiveReferee::LiveReferee(const TuningSpace& space, CaseFiles files, double budget_s,
                         std::function<void(const Attempt&)> report)
    : space_(space),
      files_(std::move(files)),
      budget_s_(budget_s),
      report_(std::move(report)),
      best_(start(space.plan("").variant, CaseDeadline(std::nullopt))),
      stock_(best_.cost),
      stock_outputs_(std::move(best_.outputs)),
      stock_environment_(best_.side->environment()) {
  if (!is_checkable(stock_outputs_)) {
    throw std::runtime_error(
        "it reports no finite output that other settings could be checked by; compare them with "
        "'userbench ab' instead");
  }
}

LiveReferee::Contestant LiveReferee::start(const Variant& variant, const CaseDeadline& deadline) {
  const Stopwatch watch;
  auto side = std::make_unique<LiveSide>(variant, files_.log(), deadline);
  side->start_loading();
  side->finish_loading();
  const bool trains = field<std::string>(variant.planned.load.settings, "test") == "train";
  double step_ms = side->step(steps_before_outputs(trains)).back();
  Outputs outputs = side->outputs({.most = kValuesPerTensor}).value_or(Outputs{});
  if (trains || steps_in_turn(step_ms) > 1)
    step_ms = median(side->step(2 * steps_in_turn(step_ms)));
  return {std::move(side), {watch.seconds(), step_ms}, std::move(outputs)};
}

double LiveReferee::search_s() const {
  const double rounds_s = kFewestRaceRounds * (stock_.step_ms + best_.cost.step_ms) / 1e3;
  const double pair_s = stock_.setup_s + best_.cost.setup_s + rounds_s;
  return budget_s_ -
         std::clamp(kFirstLook * pair_s, kLeastReserve * budget_s_, kMostReserve * budget_s_);
}

bool LiveReferee::has_time() const {
  // The first attempt is made whatever the budget.
  return !stop_signal() &&
         (last_attempt_s_ == 0 || watch_.seconds() + last_attempt_s_ <= search_s());
}

void LiveReferee::check_outputs(const Outputs& outputs, Attempt& attempt) const {
  const OutputGap gap = gap_between(stock_outputs_, outputs);
  attempt.note = gap.mismatch;
  if (gap.mismatch.empty()) attempt.output_error = gap.relative_error();
  if (!attempt.output_error || attempt.output_error > attempt.tolerance)
    attempt.fate = Fate::kOutputDiffers;
}

double LiveReferee::turn_of_best(int block) try {
  return median(best_.side->step(block));
} catch (const std::exception&) {
  has_lost_best_ = true;
  throw;
}

void LiveReferee::race(Contestant& challenger, Attempt& attempt) {
  const int block = steps_in_turn(std::max(best_.cost.step_ms, challenger.cost.step_ms));
  const double margin = std::log1p(kSmallestGain);
  const Stopwatch watch;
  std::vector<double> log_gains;
  std::vector<double> own_ms;
  Interval interval;
  double stepped_s = 0;
  for (std::size_t first = random_() % 2;; first = 1 - first) {
    BothSides<double> turn_ms{};
    for (const std::size_t side : {first, 1 - first})
      turn_ms.at(side) =
          side == kControl ? turn_of_best(block) : median(challenger.side->step(block));
    log_gains.push_back(std::log(turn_ms[kControl] / turn_ms[kTreatment]));
    own_ms.push_back(turn_ms[kTreatment]);
    stepped_s += block * (turn_ms[kControl] + turn_ms[kTreatment]) / 1e3;
    if (log_gains.size() < kFewestRaceRounds) continue;
    interval = estimate_mean(log_gains).interval(kSearchAlpha);
    const bool is_clear = interval.low > margin || interval.high < margin;
    const double spent_s = std::max(stepped_s, watch.seconds());
    if ((is_clear && spent_s >= kShortestRaceS) || spent_s >= kLongestRaceShare * budget_s_) break;
  }
  attempt.step_ms = challenger.cost.step_ms = median(own_ms);
  attempt.gain = std::exp(median(log_gains));
  // One stray turn widens the interval, and cannot move the quartile.
  const bool is_steady = interval.low > 0 || quantile(log_gains, 0.25) > 0;
  if (*attempt.gain > 1 + kSmallestGain && is_steady) attempt.fate = Fate::kFaster;
}

Attempt LiveReferee::challenge(const std::string& flags, const std::string& change) {
  const Stopwatch watch;
  Attempt attempt{.change = change, .flags = flags, .fate = Fate::kNoFaster};
  const Outcome outcome = outcome_of([&] {
    Candidate candidate;
    try {
      candidate = space_.plan(flags);
    } catch (const InputError& error) {
      throw Unsupported(error.what());
    }
    attempt.tolerance = candidate.tolerance;
    Contestant challenger = start(
        candidate.variant,
        CaseDeadline::for_each_wait(std::max(
            kPatienceShare * budget_s_, kLeastPatienceS + (kPatienceFactor * stock_.setup_s))));
    check_outputs(std::exchange(challenger.outputs, {}), attempt);
    if (attempt.fate != Fate::kOutputDiffers) race(challenger, attempt);
    if (attempt.fate == Fate::kFaster) best_ = std::move(challenger);
  });
  if (outcome.status == Status::kInterrupted) throw CaseStop(outcome.status, outcome.error);
  if (has_lost_best_)
    throw std::runtime_error("the best settings so far stopped working: " + outcome.error);
  if (outcome.status != Status::kOk) {
    attempt.fate = outcome.status == Status::kUnsupported ? Fate::kUnsupported : Fate::kFailed;
    attempt.note = outcome.error;
  }
  // One that ended early says little about how long the next will take.
  last_attempt_s_ = std::max(watch.seconds(), was_timed(attempt.fate) ? 0 : last_attempt_s_);
  report_(attempt);
  return attempt;
}

}  // namespace userbench
