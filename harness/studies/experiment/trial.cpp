#include "studies/experiment/trial.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "analysis/compare/causes.hpp"
#include "analysis/compare/judge.hpp"
#include "analysis/statistics/sequential.hpp"
#include "base/units.hpp"
#include "os/console.hpp"
#include "os/process/presence.hpp"
#include "run/steps/disturbances.hpp"

namespace userbench {
namespace {

/// Profiles are spread over several pairs, since one pair's luck could outweigh a small cause.
constexpr int kProfiledRoundsPerPair = 8;
constexpr std::size_t kEnoughProfiledRounds = 40;

double median_turn(const std::vector<PairTimes>& pairs, std::vector<double> PairTimes::* side) {
  std::vector<double> all;
  for (const PairTimes& pair : pairs)
    all.insert(all.end(), (pair.*side).begin(), (pair.*side).end());
  return median(all);
}

/// More instances make slower steps, and may yet do more of them.
ComparisonRow with_throughput_note(ComparisonRow row, const BothSides<Variant>& variants) {
  const auto instances = [&](std::size_t side) {
    return std::max(1.0, static_cast<double>(variants.at(side).planned.launch.instances.size()));
  };
  const double more = instances(kTreatment) / instances(kControl);
  if (more == 1 || !row.ratio || !row.interval) return row;
  row.note += fmt::format(
      "{}the verdict is on latency; with {:g} instances against {:g}, the treatment does {:.2f}x "
      "the steps a second ({:.2f} to {:.2f})",
      row.note.empty() ? "" : "; ", instances(kTreatment), instances(kControl), more / *row.ratio,
      more / row.interval->high, more / row.interval->low);
  return row;
}

}  // namespace

ComparisonRow latency_row(const std::string& id) {
  return {.metric = id + "_latency", .info = {id, "ms", Better::kLower, "latency"}};
}

Trial::Trial(ComparisonRow row, BothSides<Variant> variants, const TrialRules& rules)
    : row_(std::move(row)),
      variants_(std::move(variants)),
      rules_(rules),
      test_(rules.question, rules.alpha),
      can_profile_(rules.explains) {
  const Pacing& control = variants_[kControl].planned.pacing;
  const Pacing& treatment = variants_[kTreatment].planned.pacing;
  limits_ = {.warmup_steps = {control.warmup_steps, treatment.warmup_steps},
             .timed_steps = std::max(control.timed_steps, treatment.timed_steps),
             .budget_s = rules.budget_s};
}

std::optional<double> Trial::timeout_s() const {
  return std::max(variants_[kControl].planned.timeout_s, variants_[kTreatment].planned.timeout_s);
}

bool Trial::can_go_on(double left_s) const {
  // An interval needs two, whatever the budget.
  constexpr std::size_t kFewestPairs = 2;
  // Pairs vary; the budget is a promise, and one slow pair must not run into --timeout.
  constexpr double kMargin = 1.25;
  constexpr double kSafeShareOfTimeout = 0.75;
  if (const std::optional<double> timeout = timeout_s())
    left_s = std::min(left_s, (kSafeShareOfTimeout * *timeout) - spent_s_);
  return !stop_signal() && !is_over() && (pairs() < kFewestPairs || kMargin * pair_s_ <= left_s);
}

template <class Work>
void Trial::with_warm_pair(const RunStore& store, const Work& work) {
  const Stopwatch watch;
  // --timeout is for the whole case, of which earlier pairs have used some.
  const CaseDeadline deadline(timeout_s(), Clock::now() - to_duration(spent_s_));
  outcome_ = outcome_of([&] {
    if (!files_) files_ = store.open_case(id());
    const std::size_t first = random_() % 2;
    LivePair pair(variants_,
                  {files_->log(kSideNames[kControl]), files_->log(kSideNames[kTreatment])},
                  deadline, first);
    BothSides<double> step_ms{};
    for (const std::size_t side : {first, 1 - first}) {
      environments_.at(side) = pair.environment(side);
      step_ms.at(side) = pair.step(side, 1).front();
    }
    if (!turns_) check_outputs(pair);
    step_ms = warm_up(pair, limits_, step_ms);
    if (!turns_) {
      turns_ = plan_turns(limits_, step_ms, watch.seconds());
      if (rules_.explains) check_budget(watch.seconds(), step_ms);
    }
    work(pair);
  });
  pair_s_ = watch.seconds();
  spent_s_ += pair_s_;
}

void Trial::run_pair(const RunStore& store) {
  with_warm_pair(store, [&](Pair& pair) {
    const double log_ratio =
        pair_log_ratio(row_.pairs.emplace_back(take_turns(pair, *turns_, random_)));
    const bool is_worth_profiling = test_.leans_to_change(log_ratio) && pairs() > 1;
    test_.add(log_ratio);
    if (const auto rival = rival_process(); rival && !std::exchange(has_seen_rival_, true))
      warn(rival_warning(*rival));
    // After the timed turns, and only when it looks needed, so that it costs no fresh processes.
    if (is_worth_profiling && profiles_[kControl].size() < kEnoughProfiledRounds) profile(pair);
  });
}

void Trial::explain(const RunStore& store) {
  if (can_profile_ && profiles_[kControl].empty() && is_change(row().verdict)) {
    with_warm_pair(store, [&](Pair& pair) { profile(pair); });
    if (outcome_.status != Status::kOk)
      warn("no causes, as profiling failed: " + std::exchange(outcome_, {}).error);
  }
}

void Trial::profile(Pair& pair) {
  if (!can_profile_) return;
  try {
    profile_turns(pair, {turns_->block, std::min(turns_->rounds, kProfiledRoundsPerPair)}, random_,
                  profiles_);
  } catch (const CaseStop& stop) {
    if (stop.status() == Status::kInterrupted) throw;
    // The timed turns stand without their explanation.
    if (stop.status() != Status::kUnsupported)
      warn(fmt::format("no causes, as profiling failed: {}", stop.what()));
    can_profile_ = false;
    profiles_ = {};
  }
}

void Trial::check_outputs(Pair& pair) {
  const std::optional<Outputs> control = pair.outputs(kControl);
  const std::optional<Outputs> treatment = pair.outputs(kTreatment);
  if (!control || !treatment || (!is_checkable(*control) && !is_checkable(*treatment))) {
    if (rules_.require_same_output)
      throw std::runtime_error("the outputs cannot be checked, as a side reports no finite values");
    return;
  }
  const std::optional<std::string> mismatch =
      describe_mismatch(*control, *treatment, rules_.tolerance);
  if (!mismatch) return;
  const std::string message = "the two sides' outputs differ: " + *mismatch;
  if (rules_.require_same_output) throw std::runtime_error(message);
  warn(message);
}

void Trial::check_budget(double setup_s, BothSides<double> step_ms) {
  const double pair_s =
      setup_s + (turns_->rounds * turns_->block * (step_ms[kControl] + step_ms[kTreatment]) / 1e3);
  if (kFirstLook * pair_s <= rules_.budget_s) return;
  warn(
      fmt::format("a budget of {:g} s is too small for steps of {}: a pair takes {:.1f} s, so "
                  "expect no verdict "
                  "on a small change; give it {:.0f} s, or a smaller -b",
                  rules_.budget_s, format_duration(std::ranges::max(step_ms)), pair_s,
                  std::ceil(2 * kFirstLook * pair_s)));
}

void Trial::warn(const std::string& warning) {
  print_warning(warnings_.emplace_back(fmt::format("{}: {}", id(), warning)));
}

ComparisonRow Trial::row() const {
  ComparisonRow row = row_;
  if (const std::optional<Evidence> evidence = test_.evidence()) {
    conclude(row, *evidence, test_.reported_from());
    // The sides' own medians would also carry the drift that pairing removes.
    row.control = median_turn(row.pairs, &PairTimes::control_ms);
    row.treatment = *row.control * *row.ratio;
    if (is_change(row.verdict) && !profiles_[kControl].empty() && !profiles_[kTreatment].empty()) {
      row.causes =
          find_causes(profiles_[kControl], profiles_[kTreatment], *row.treatment - *row.control);
    }
  } else {
    row.verdict = Verdict::kMissing;
    row.note = "not measured";
  }
  if (outcome_.status == Status::kOk) return with_throughput_note(std::move(row), variants_);
  const bool is_failure = outcome_.status == Status::kFailed || outcome_.status == Status::kTimeout;
  row.verdict = is_failure ? Verdict::kFailed : Verdict::kMissing;
  row.note = fmt::format("{}: {}", to_string(outcome_.status), outcome_.error);
  row.report_only =
      outcome_.status == Status::kUnsupported && outcome_.error.starts_with(kSideNames[kControl]);
  return row;
}

BisectAnswer Trial::answer_for_bisect() const {
  const std::optional<Evidence> evidence = test_.evidence();
  return evidence && outcome_.status == Status::kOk
             ? bisect_answer(*evidence, rules_.question.threshold)
             : BisectAnswer::kSkip;
}

}  // namespace userbench
