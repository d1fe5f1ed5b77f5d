#include "studies/experiment/turn_plan.hpp"

#include <cmath>
#include <numeric>

#include "analysis/statistics/cycles.hpp"
#include "analysis/statistics/sequential.hpp"
#include "base/statistics.hpp"
#include "run/steps/stopping.hpp"

namespace userbench {
namespace {

/// A turn starts on cold caches, so short steps run in blocks of at least this long.
constexpr double kShortestTurnMs = 10;
constexpr double kLargestBlock = 5000;
/// Steps longer than this share of the budget get no more warm-up.
constexpr double kSlowStepShare = 0.02;

/// Each lineup of fresh processes is one sample, so a budget should hold many. But starting a
/// lineup should not be most of its cost. docs/performance.md has the trials behind these numbers.
constexpr double kSamplesWanted = 24;
constexpr double kMostTurnsToSetup = 3;
constexpr double kShortestRoundsS = 0.5;
constexpr double kBriefRoundsS = 0.1;
constexpr double kConfirmingRoundsS = 0.15;
constexpr double kMostRounds = 200;
/// With an error this small, the first check of the pairs is under half as wide as the threshold.
constexpr double kErrorToThreshold = 1.0 / 6;

/// Where steps can vary, a lineup may take the first share of the budget to get enough of them in a
/// row. No lineup is lengthened past the second.
constexpr double kShareForVaryingSteps = 1.0 / 8;
constexpr double kLongestShare = 1.0 / 4;
constexpr double kScoutingSteps = 1000;
/// Even a forward pass may keep a count, and do more now and then.
constexpr double kScoutingStepsIfAlike = 64;

/// A stopped loader's sleeps and reads go on, so each of its workers gains up to a batch between
/// two turns. In turns of this time, and this many times what it can hold, that is a few percent.
constexpr double kLoaderTurnMs = 500;
constexpr double kLoaderTurnToAhead = 10;
/// This many times what it can hold uses up a loader's lead, even if it is nearly fast enough.
constexpr int kLeadInToAhead = 2;

/// With equal times, a contender's turns are this long, and it has this much in all.
constexpr double kOwnTurnMs = 30;
constexpr double kOwnRoundsS = 0.125;

int steps_in_turn(double step_ms, double turn_ms = kShortestTurnMs) {
  return static_cast<int>(std::min(kLargestBlock, std::ceil(turn_ms / step_ms)));
}

/// Whether the steps at some fixed distance are all clearly slower than the usual one.
bool has_mild_period(std::span<const double> steps_ms) {
  constexpr double kClearlySlower = 1.15;
  const double slow_ms = kClearlySlower * median(steps_ms);
  for (std::size_t period = 2; 3 * period <= steps_ms.size() && period <= kStepsToSeeRecurringWork;
       ++period) {
    for (std::size_t first = 0; first < period; ++first) {
      std::size_t index = first;
      while (index < steps_ms.size() && steps_ms[index] > slow_ms) index += period;
      if (index >= steps_ms.size()) return true;
    }
  }
  return false;
}

/// What a lineup's contenders ask of its plan, taken together.
struct Needs {
  double slowest_ms = 0;
  /// The time in which each takes one step.
  double all_step_s = 0;
  bool steps_vary = false;
  /// Even in our own loop, a layer may do more in some steps of training.
  bool trains_users_code = false;
  bool is_uneven = false;
  bool has_seen_enough = true;
  /// Some step has been slow in each of several processes.
  bool has_recurring_work = false;
  int ahead = 0;
  int least_steps = 0;
  double epoch_steps = 0;

  Needs(const Lineup& lineup, std::span<const Pace> paces) {
    for (std::size_t place = 0; place < lineup.size(); ++place) {
      const ProcessFacts& facts = lineup[place]->facts();
      const double step_ms = paces[place].step_ms > 0 ? paces[place].step_ms : facts.last_step_ms;
      slowest_ms = std::max(slowest_ms, step_ms);
      all_step_s += step_ms / 1e3;
      steps_vary = steps_vary || facts.loaded.steps_vary;
      trains_users_code =
          trains_users_code || (facts.loaded.shows_weights && !facts.loaded.sources.files.empty());
      is_uneven = is_uneven || paces[place].is_uneven;
      has_seen_enough = has_seen_enough && paces[place].most_steps >= kStepsToSeeRecurringWork;
      has_recurring_work =
          has_recurring_work ||
          std::ranges::any_of(paces[place].times_slow, [](int count) { return count > 1; });
      ahead = std::max(ahead, facts.batches_ahead);
      least_steps = std::max(least_steps, paces[place].least_steps);
      epoch_steps =
          std::max(epoch_steps, static_cast<double>(facts.loaded.epoch_steps.value_or(0)));
    }
  }

  [[nodiscard]] int shortest_block() const {
    if (ahead == 0) return steps_in_turn(slowest_ms);
    return std::max(steps_in_turn(slowest_ms, kLoaderTurnMs),
                    static_cast<int>(kLoaderTurnToAhead * ahead));
  }
};

void take_first_steps(Contender& contender, const Pace& pace, int cold_steps, double budget_s) {
  const ProcessFacts& facts = contender.facts();
  if (facts.steps_run == 0) contender.take_turn(1);
  if (pace.warmup_steps) {
    if (*pace.warmup_steps > facts.steps_run)
      contender.take_turn(*pace.warmup_steps - facts.steps_run);
    return;
  }
  // A first step may be slow for reasons of its own, so it says nothing of the others.
  const auto step_ms = [&] {
    return pace.step_ms == 0 && facts.steps_run > 1 ? facts.last_step_ms : pace.step_ms;
  };
  while (facts.steps_run < cold_steps && step_ms() <= kSlowStepShare * budget_s * 1e3)
    contender.take_turn(1);
}

TurnPlan plan_equal_times(std::span<const Pace> paces) {
  TurnPlan plan{.own_blocks = mapped(paces, [](const Pace& pace) {
                  return steps_in_turn(pace.step_ms, kOwnTurnMs);
                })};
  double round_s = 0;
  for (std::size_t place = 0; place < paces.size(); ++place)
    round_s += paces[place].step_ms * plan.block_of(place) / 1e3;
  const double rounds = kOwnRoundsS * static_cast<double>(paces.size()) / round_s;
  plan.rounds = static_cast<int>(std::clamp<double>(rounds, kFewestRounds, kMostRounds));
  return plan;
}

TurnPlan plan_given_count(int steps, const Needs& needs) {
  if (needs.ahead > 0) {
    int rounds = std::max(1, steps / needs.shortest_block());
    while (steps % rounds != 0) --rounds;
    return {.block = steps / rounds, .rounds = rounds};
  }
  int block = std::clamp(steps / kFewestRounds, 1, needs.shortest_block());
  while (steps % block != 0) --block;
  return {.block = block, .rounds = steps / block};
}

/// Returns how many steps in a row it takes to see recurring work, as far as there is time for
/// them.
double steps_in_a_row(const Needs& needs, double affordable_s, Errand errand) {
  const double affordable = affordable_s / needs.all_step_s;
  // Once enough steps have proved even, more lineups tell more than longer ones.
  const bool may_be_short =
      errand == Errand::kConfirm || (needs.has_seen_enough && !needs.is_uneven);
  double wanted = needs.steps_vary && !may_be_short ? kStepsToSeeRecurringWork : 0;
  if (errand == Errand::kScout)
    wanted = needs.steps_vary || needs.trains_users_code ? kScoutingSteps : kScoutingStepsIfAlike;
  if (needs.ahead > 0) wanted = std::max(wanted, 2.0 * needs.shortest_block());
  // Two restarts show the length of an epoch, and one still shows that a restart is slow.
  if (needs.epoch_steps <= affordable) wanted = std::max(wanted, 2 * needs.epoch_steps);
  return std::max<double>(std::min(wanted, affordable), needs.least_steps);
}

TurnPlan plan_equal_steps(const TurnLimits& limits, const Needs& needs, double setup_s,
                          Errand errand) {
  const bool is_brief = limits.style == TurnStyle::kBrief;
  const double spare_s = is_brief ? 0 : (limits.budget_s / kSamplesWanted) - setup_s;
  // Fewer pairs than the first check cannot decide a small change, so their number comes first.
  const double longest_s = std::max(setup_s / 4, (limits.budget_s / (kFirstCheck + 2)) - setup_s);
  const double worth_s = std::clamp(spare_s, setup_s, kMostTurnsToSetup * setup_s);
  double rounds_s = std::max(kShortestRoundsS, std::min(longest_s, worth_s));
  if (is_brief || errand == Errand::kConfirm)
    rounds_s = is_brief ? kBriefRoundsS : kConfirmingRoundsS;
  const bool may_vary = needs.steps_vary || (errand == Errand::kScout && needs.trains_users_code);
  const double in_a_row =
      limits.times_steps && (limits.seeks_recurring_work || may_vary || needs.ahead > 0)
          ? steps_in_a_row(needs, may_vary ? kShareForVaryingSteps * limits.budget_s : spare_s,
                           errand)
          : 0;
  const double steps = std::max(rounds_s / needs.all_step_s, in_a_row);
  if (needs.ahead > 0) {
    // One turn has no pause in it, and so may be shorter. Workers deliver in bursts, so a turn has
    // whole bursts.
    const double rounds = std::clamp(std::floor(steps / needs.shortest_block()), 1.0, kMostRounds);
    return {.block = static_cast<int>(std::ceil(steps / rounds / needs.ahead)) * needs.ahead,
            .rounds = static_cast<int>(rounds)};
  }
  const double block = std::max<double>(needs.shortest_block(), std::ceil(in_a_row / kMostRounds));
  TurnPlan plan{.block = static_cast<int>(block),
                .rounds = static_cast<int>(std::clamp<double>(
                    std::ceil(steps / block), is_brief ? 1 : kFewestRounds, kMostRounds))};
  if (!limits.threshold || !limits.times_steps || is_brief || needs.is_uneven) return plan;
  // Fewer steps than these might all be those of a slow start.
  const double warm_steps =
      errand == Errand::kConfirm
          ? 0
          : std::min(std::max(rounds_s, spare_s) / needs.all_step_s, kScoutingStepsIfAlike);
  // Rare work is what a scout is for, so only a large slowdown ends its turns early.
  plan.early_end = {
      kErrorToThreshold * std::log1p(*limits.threshold),
      errand == Errand::kScout ? std::numeric_limits<double>::infinity()
                               : std::max(in_a_row, std::min(steps, kScoutingStepsIfAlike)),
      std::max(warm_steps,
               std::min<double>(in_a_row, needs.steps_vary ? kStepsToSeeRecurringWork : 0))};
  return plan;
}

}  // namespace

void Pace::note(std::span<const double> steps_ms) {
  constexpr double kNotableShare = 0.015;
  // Another lineup may warm up for fewer steps, and so come to the same one later.
  constexpr int kMarginSteps = 16;
  constexpr double kWidestEvenRange = 1.5;
  step_ms = mean(steps_ms);
  most_steps = std::max(most_steps, steps_ms.size());
  has_period = has_period || find_period(steps_ms) || has_mild_period(steps_ms);
  is_uneven = has_period || quantile(steps_ms, 0.9) > kWidestEvenRange * quantile(steps_ms, 0.1);
  const auto slowest = std::ranges::max_element(steps_ms);
  const double usual_ms = median(steps_ms);
  std::size_t slow_steps = 0;
  double extra_ms = 0;
  for (const double ms : steps_ms) {
    if (ms <= std::midpoint(*slowest, usual_ms)) continue;
    ++slow_steps;
    extra_ms += ms - usual_ms;
  }
  const auto count = static_cast<int>(steps_ms.size());
  if (*slowest <= 2 * usual_ms || extra_ms <= kNotableShare * step_ms * count) {
    least_steps = 0;
  } else if (slow_steps > 1) {
    const std::size_t distance = find_period(steps_ms).value_or(steps_ms.size() / slow_steps);
    least_steps = std::min(count, static_cast<int>(2 * distance));
  } else {
    const auto to_slowest = static_cast<int>(slowest - steps_ms.begin()) + 1;
    least_steps = std::max(count, to_slowest + (step_ms < kShortestTurnMs ? kMarginSteps : 0));
  }
}

void Pace::note_alike(std::vector<double> steps_ms, std::size_t first_step) {
  const double mean_ms = mean(steps_ms);
  const double usual_ms = median(steps_ms);
  times_slow.resize(std::max(times_slow.size(), first_step + steps_ms.size()));
  for (std::size_t index = 0; index < steps_ms.size(); ++index) {
    int& count = times_slow[first_step + index];
    count = count >= 0 && steps_ms[index] > 2 * usual_ms ? count + 1 : -1;
    if (count < 0) steps_ms[index] = std::min(steps_ms[index], usual_ms);
  }
  note(steps_ms);
  step_ms = mean_ms;
}

int count_cold_steps(std::span<const double> first_ms, std::span<const double> timed_ms) {
  constexpr double kWarmWithin = 1.05;
  // Quick steps are too cheap to spare, and too noisy to judge one by one.
  constexpr double kWorthSparingMs = 50;
  const double usual_ms = median(timed_ms);
  if (first_ms.size() < kWarmupSteps || usual_ms < kWorthSparingMs) return kWarmupSteps;
  int cold = kWarmupSteps;
  while (cold > 1 && first_ms[static_cast<std::size_t>(cold) - 1] <= kWarmWithin * usual_ms) --cold;
  return cold;
}

void warm_up(const Lineup& lineup, const TurnLimits& limits, std::span<Pace> paces) {
  const int most_cold_steps = std::ranges::max(paces, {}, &Pace::cold_steps).cold_steps;
  for (std::size_t place = 0; place < lineup.size(); ++place) {
    const bool keeps_in_step = limits.style != TurnStyle::kEqualTimes;
    take_first_steps(*lineup[place], paces[place],
                     keeps_in_step ? most_cold_steps : paces[place].cold_steps, limits.budget_s);
  }
  const Needs needs(lineup, paces);
  for (std::size_t place = 0; place < lineup.size(); ++place) {
    Contender& contender = *lineup[place];
    Pace& pace = paces[place];
    const bool is_known = pace.step_ms > 0;
    if (!is_known) pace.step_ms = contender.facts().last_step_ms;
    if (pace.warmup_steps || limits.has_one_round ||
        (is_known && limits.style == TurnStyle::kBrief))
      continue;
    // Sides that take the same steps meet recurring work at the same time.
    const double step_ms = limits.style == TurnStyle::kEqualSteps ? needs.slowest_ms : pace.step_ms;
    std::vector<double> steps_ms;
    if (needs.ahead > 0) {
      // A loader's first batches are ready and waiting, so their steps can seem far too quick.
      if (!is_known && pace.step_ms < kShortestTurnMs)
        steps_ms = contender.take_turn(needs.ahead, needs.ahead).steps_ms;
    } else if (step_ms < kShortestTurnMs) {
      steps_ms =
          contender.take_turn(steps_in_turn(step_ms, kWarmupSteps * kShortestTurnMs)).steps_ms;
    }
    if (!is_known && !steps_ms.empty()) pace.step_ms = mean(steps_ms);
  }
}

TurnPlan plan_turns(const Lineup& lineup, const TurnLimits& limits, std::span<const Pace> paces,
                    double setup_s, Errand errand) {
  const Needs needs(lineup, paces);
  if (errand == Errand::kConfirm && needs.is_uneven) errand = Errand::kMeasure;
  TurnPlan plan;
  if (limits.timed_steps) {
    plan = plan_given_count(*limits.timed_steps, needs);
  } else {
    const bool are_steps_alike = !needs.steps_vary && needs.ahead == 0;
    plan = limits.style == TurnStyle::kEqualTimes && are_steps_alike
               ? plan_equal_times(paces)
               : plan_equal_steps(limits, needs, setup_s, errand);
    plan.longest_s = kLongestShare * limits.budget_s;
    plan.least_steps = needs.least_steps;
    plan.may_have_recurring_work =
        errand == Errand::kScout || needs.steps_vary || needs.has_recurring_work;
  }
  if (limits.has_one_round) {
    plan.block *= plan.rounds;
    for (int& block : plan.own_blocks) block *= plan.rounds;
    plan.rounds = 1;
    plan.may_have_recurring_work = false;
  }
  plan.lead_in = kLeadInToAhead * needs.ahead;
  plan.times_steps = limits.times_steps;
  return plan;
}

}  // namespace userbench
