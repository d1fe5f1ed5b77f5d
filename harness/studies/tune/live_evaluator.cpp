#include "studies/tune/live_evaluator.hpp"

#include <cmath>

#include "analysis/statistics/estimate.hpp"
#include "analysis/statistics/sequential.hpp"
#include "run/steps/outputs.hpp"
#include "studies/experiment/turns.hpp"

namespace userbench {
namespace {

/// The error rate is lax, as a wrong choice costs little, and the end result is measured afresh.
constexpr double kSearchAlpha = 0.1;
constexpr int kFewestRaceRounds = 3;
/// One lucky moment must not decide a race of short steps.
constexpr double kShortestRaceS = 0.5;
/// A race that stays close ends after this share of the budget.
constexpr double kLongestRaceShare = 0.025;

/// How long a candidate may be silent: a share of the budget, but far longer than the baseline's
/// whole set-up, since optimising a graph takes its time.
constexpr double kPatienceShare = 0.15;
constexpr double kLeastPatienceS = 10;
constexpr double kPatienceFactor = 10;

/// These shares of the budget are kept for confirming the result.
constexpr double kLeastReserve = 0.2;
constexpr double kMostReserve = 0.5;

double least_s_of(const std::vector<Choice>& choices) {
  double seconds = 0;
  for (const Choice& choice : choices) seconds = std::max(seconds, choice.least_s);
  return seconds;
}

}  // namespace

LiveEvaluator::LiveEvaluator(const TuningSpace& space, Driver& driver, CaseFiles files,
                             double budget_s, std::function<void(const Attempt&)> report)
    : space_(space),
      driver_(driver),
      files_(std::move(files)),
      budget_s_(budget_s),
      report_(std::move(report)),
      best_(start(space.baseline, CaseDeadline(std::nullopt))),
      baseline_(best_.cost),
      baseline_outputs_(std::move(best_.outputs)),
      baseline_environment_(best_.live->environment()),
      baseline_loaded_(best_.live->loaded()) {
  if (!is_checkable(baseline_outputs_)) {
    throw std::runtime_error(
        "it reports no finite output that other settings could be checked by; compare them with "
        "'userbench ab' instead");
  }
}

LiveEvaluator::Candidate LiveEvaluator::start(const CaseSpec& spec, const CaseDeadline& deadline) {
  auto live = std::make_unique<LiveVariant>(Variant{.spec = spec}, driver_);
  live->prepare(files_.log(), CaseDeadline(std::nullopt));
  const Stopwatch watch;
  live->start(files_.log(), deadline);
  live->start_loading();
  live->finish_loading();
  const bool trains = spec.settings.trains();
  double step_ms = live->take_turn(steps_before_outputs(trains)).steps_ms.back();
  Outputs outputs = live->outputs({.most = kValuesPerTensor});
  if (trains || steps_in_turn(step_ms) > 1)
    step_ms = median(live->take_turn(2 * steps_in_turn(step_ms)).steps_ms);
  return {std::move(live), {watch.seconds(), step_ms}, std::move(outputs)};
}

double LiveEvaluator::search_s() const {
  const double rounds_s = kFewestRaceRounds * (baseline_.step_ms + best_.cost.step_ms) / 1e3;
  const double pair_s = baseline_.setup_s + best_.cost.setup_s + rounds_s;
  return budget_s_ -
         std::clamp(kFirstCheck * pair_s, kLeastReserve * budget_s_, kMostReserve * budget_s_);
}

bool LiveEvaluator::has_time(const std::vector<Choice>& choices) const {
  // The first attempt is made whatever the budget, unless it is one that takes long to prepare.
  const double needed_s = std::max(last_attempt_s_, least_s_of(choices));
  return !stop_signal() && (needed_s == 0 || watch_.seconds() + needed_s <= search_s());
}

bool LiveEvaluator::can_combine(const std::vector<Choice>& choices) const {
  return outcome_of([&] { std::ignore = space_.candidate(choices); }).status == Status::kOk;
}

std::vector<Choice> LiveEvaluator::milder_forms(const Choice& choice, const Attempt& attempt) {
  const CaseSpec spec = space_.candidate({choice});
  if (spec.settings.precision == space_.baseline.settings.precision ||
      spec.settings.precision.starts_with("amp") || !attempt.output_error || !attempt.tolerance ||
      !has_time({choice}))
    return {};
  std::vector<LayerError> layers;
  // If they cannot be found, the choice is dropped.
  outcome_of([&] { layers = find_layer_errors(spec, files_.log(), CaseDeadline(std::nullopt)); });
  return keeping_worst_layers(choice, layers, *attempt.tolerance / *attempt.output_error);
}

void LiveEvaluator::check_outputs(const Outputs& outputs, Attempt& attempt) const {
  const OutputGap gap = gap_between(baseline_outputs_, outputs);
  attempt.note = gap.mismatch;
  if (gap.mismatch.empty()) attempt.output_error = gap.relative_error();
  if (!attempt.output_error || attempt.output_error > attempt.tolerance)
    attempt.status = AttemptStatus::kOutputDiffers;
}

void LiveEvaluator::race(Candidate& challenger, Attempt& attempt) {
  const int block = steps_in_turn(std::max(best_.cost.step_ms, challenger.cost.step_ms));
  const double margin = std::log1p(kSmallestGain);
  const Stopwatch watch;
  std::vector<double> log_gains;
  std::vector<double> own_ms;
  Interval interval;
  double stepped_s = 0;
  // Rounds come two at a time after the first few, so that neither candidate starts more of them.
  for (int rounds = kFewestRaceRounds;; rounds = 2) {
    const auto measured =
        take_turns({best_.live.get(), challenger.live.get()}, {block, rounds}, random_);
    for (std::size_t round = 0; std::cmp_less(round, rounds); ++round) {
      const double best_ms = measured.front().front().samples[round];
      own_ms.push_back(measured.back().front().samples[round]);
      log_gains.push_back(std::log(best_ms / own_ms.back()));
      stepped_s += duration_s({block}, {best_ms, own_ms.back()});
    }
    interval = estimate_mean(log_gains).interval(kSearchAlpha);
    const bool is_clear = interval.low > margin || interval.high < margin;
    const double spent_s = std::max(stepped_s, watch.seconds());
    if ((is_clear && spent_s >= kShortestRaceS) || spent_s >= kLongestRaceShare * budget_s_) break;
  }
  attempt.step_ms = challenger.cost.step_ms = median(own_ms);
  attempt.gain = std::exp(median(log_gains));
  // One stray turn widens the interval, and cannot move the quartile.
  const bool is_steady = interval.low > 0 || quantile(log_gains, 0.25) > 0;
  if (*attempt.gain > 1 + kSmallestGain && is_steady) attempt.status = AttemptStatus::kFaster;
}

Attempt LiveEvaluator::challenge(const std::vector<Choice>& choices, const std::string& change) {
  const Stopwatch watch;
  Attempt attempt{.change = change, .flags = flags_of(choices), .status = AttemptStatus::kNoFaster};
  const Outcome outcome = outcome_of([&] {
    const CaseSpec spec = space_.candidate(choices);
    attempt.tolerance = space_.tolerance_for(spec.settings.completed_by(baseline_loaded_.settings));
    Candidate challenger = start(
        spec,
        CaseDeadline::for_each_wait(std::max(
            kPatienceShare * budget_s_,
            kLeastPatienceS + (kPatienceFactor * (baseline_.setup_s + least_s_of(choices))))));
    check_outputs(std::exchange(challenger.outputs, {}), attempt);
    if (attempt.status != AttemptStatus::kOutputDiffers) race(challenger, attempt);
    if (attempt.status == AttemptStatus::kFaster) best_ = std::move(challenger);
  });
  if (outcome.status == Status::kInterrupted) outcome.throw_unless_ok();
  if (best_.live->has_failed())
    throw std::runtime_error("the best settings so far stopped working: " + outcome.error);
  if (outcome.status != Status::kOk) {
    attempt.status = outcome.status == Status::kUnsupported ? AttemptStatus::kUnsupported
                                                            : AttemptStatus::kFailed;
    attempt.note = outcome.error;
  }
  // An attempt that ended early, or had to compile, says little about how long the next will take.
  if (least_s_of(choices) == 0)
    last_attempt_s_ = std::max(watch.seconds(), was_timed(attempt.status) ? 0 : last_attempt_s_);
  report_(attempt);
  return attempt;
}

}  // namespace userbench
