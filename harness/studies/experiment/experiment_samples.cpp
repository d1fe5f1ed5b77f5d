// How an experiment takes one sample.

#include <cmath>
#include <numeric>

#include "analysis/statistics/sequential.hpp"
#include "base/errors.hpp"
#include "base/text.hpp"
#include "base/units.hpp"
#include "os/process/presence.hpp"
#include "os/process/signals.hpp"
#include "results/metrics.hpp"
#include "run/input_watch.hpp"
#include "run/steps/disturbances.hpp"
#include "studies/experiment/experiment.hpp"

namespace userbench {
namespace {

/// A study may draw one answer from several experiments.
InputWatch& inputs_of_command() {
  static InputWatch watch;
  return watch;
}

void require_measured(const std::string& name, const std::vector<TimedProcess>& timed) {
  std::set<std::string> known;
  for (const TimedProcess& own : timed)
    for (const Series& series : own.series) known.insert(series.name);
  if (known.contains(name)) return;
  throw Failure("it measures no series '{}'; {}", name,
                suggest(name, {known.begin(), known.end()}));
}

void add_throughput(TimedProcess& process, const CaseSpec& spec) {
  const Settings settings = spec.settings.completed_by(process.facts.loaded.settings);
  const Series* sustained = find_item(process.series, quantity::kSustained, &Series::name);
  if (sustained == nullptr || !settings.batch_size) return;
  const double samples =
      samples_per_step(process.steps, settings) *
      static_cast<double>(std::max<std::size_t>(1, spec.layout.instances.size()));
  process.series.push_back(throughput_series(samples * 1e3 / mean(sustained->samples)));
}

/// The first to take its memory may get other pages than the last, so lineups alternate the order.
void warm_up_in_turn(Lineup lineup, const TurnLimits& limits, std::span<Pace> paces,
                     bool is_reversed) {
  if (is_reversed) {
    std::ranges::reverse(lineup);
    std::ranges::reverse(paces);
  }
  warm_up(lineup, limits, paces);
  if (is_reversed) std::ranges::reverse(paces);
}

}  // namespace

void Experiment::take_sample(const Positions& positions, const RunStore* store) {
  heap_ = next_heap();
  errand_ = next_errand();
  Ending ending = sample_once(positions, store);
  if (ending.outcome.status == Status::kOk) most_alive_ = std::max(most_alive_, positions.size());
  // If as many have run together before, a failure is the variant's own.
  if (ending.outcome.status == Status::kFailed && ending.is_to_blame &&
      positions.size() > most_alive_)
    ending = sample_apart(positions, store, ending);
  if (ending.outcome.status != Status::kOk) {
    Entrant& entrant = entrants_[ending.variant];
    std::tie(entrant.outcome, entrant.is_to_blame) = std::tie(ending.outcome, ending.is_to_blame);
  }
  if (rules_.on_sample) rules_.on_sample();
}

/// If the variants can run only one at a time, they do so from now on.
Experiment::Ending Experiment::sample_apart(const Positions& positions, const RunStore* store,
                                            Ending together) {
  std::unique_ptr<Starter> other = starter_->one_at_a_time(together.outcome.error);
  if (other == nullptr) return together;
  std::swap(starter_, other);
  limits_.has_one_round = true;
  Ending apart = sample_once(positions, store);
  if (apart.outcome.status == Status::kOk) {
    warn("the sides ran one after the other, which is less exact, as together they failed: " +
         together.outcome.error);
  } else {
    std::swap(starter_, other);
    limits_.has_one_round = false;
  }
  return apart;
}

/// The causes of a plain change stand out in one pair's profiles.
bool Experiment::wants_profiles() const {
  const bool has_enough = errand_ == Errand::kConfirm && causes_.has_profiles();
  return causes_.wants_profiles() && !has_enough && tally_.size() > 1 && heap_ == tally_.heap() &&
         !limits_.has_one_round && !spec(0).needs_instrumented_copy() &&
         !spec(1).needs_instrumented_copy() &&
         contrast(1, primary_).leans_to_change(question_for(1, primary_));
}

/// One round will do for a change that no stall could imitate.
void Experiment::profile(const Lineup& lineup, TurnPlan plan) {
  constexpr double kLongStallMs = 100;
  const ComparisonRow row = contrast(1, primary_).row;
  const double change_ms = row.treatment.value_or(0) - row.control.value_or(0);
  if (row.info.unit == "ms" && std::abs(change_ms) > kLongStallMs &&
      std::abs(std::log(row.ratio.value_or(1))) > kWorstSteadyLuck)
    plan.rounds = 1;
  causes_.profile(lineup, plan, random_);
}

Experiment::Ending Experiment::sample_once(const Positions& positions, const RunStore* store) {
  bool has_mixed = false;
  const Outcome ending = with_warm_lineup(
      positions, store, [&](const Lineup& lineup, const TurnPlan& plan, double setup_s) {
        for (std::size_t place = 0; place < positions.size(); ++place)
          if (rules_.vet && tally_.size() == 0)
            rules_.vet(positions[place], lineup[place]->facts());
        std::vector<TimedProcess> timed = take_turns(lineup, plan, random_);
        has_mixed = true;
        for (std::size_t place = 0; place < positions.size(); ++place)
          inputs_of_command().note(spec(positions[place]), timed[place].facts.inputs());
        has_mixed = false;
        if (rules_.explains) check_budget(setup_s, timed);
        add_sample(positions, lineup, std::move(timed));
        // Profiling after the timed turns, and only when it looks needed, costs no fresh processes.
        if (wants_profiles()) profile(lineup, plan);
      });
  const std::optional<std::size_t> failed = starter_->end();
  last_sample_s_ = starter_->lineup_s() - starter_->unrepeated_s();
  spent_s_ += starter_->lineup_s();
  // The baseline's failure ends the experiment, and after an edit no variant can go on.
  return {ending, has_mixed ? 0 : failed.value_or(positions.back()), failed.has_value()};
}

/// The caller ends the lineup.
Outcome Experiment::with_warm_lineup(const Positions& positions, const RunStore* store,
                                     const LineupWork& work, bool is_only_profiled) {
  const auto log_of = [&](std::size_t variant) -> fs::path {
    if (rules_.log_of) return rules_.log_of(variant);
    if (store != nullptr && !files_) files_ = store->open_case(id_);
    return files_ ? files_->log(entrants_[variant].variant.name) : "/dev/null";
  };
  const auto deadline = [&] {
    if (rules_.patience_s) return CaseDeadline::for_each_wait(*rules_.patience_s);
    // --timeout is for the whole case, of which earlier samples have used some.
    return CaseDeadline(timeout_s(), Clock::now() - to_duration(spent_s_));
  };
  return outcome_of([&] {
    const Lineup lineup = starter_->start({positions, heap_, log_of, deadline, is_only_profiled});
    if (rules_.outputs != OutputRule::kIgnore) check_outputs(positions, lineup);
    for (std::size_t place = 0; rules_.on_start && place < positions.size(); ++place)
      rules_.on_start(positions[place], *lineup[place]);
    std::vector<Pace> paces = mapped(positions, [&](std::size_t variant) {
      Entrant& entrant = entrants_[variant];
      const auto cold = entrant.cold_steps.find(heap_);
      entrant.pace.cold_steps = cold == entrant.cold_steps.end() ? kWarmupSteps : cold->second;
      return entrant.pace;
    });
    warm_up_in_turn(lineup, limits_, paces,
                    /*is_reversed=*/samples(positions.back()) % 2 == 1);
    starter_->note_warm();
    const double setup_s = starter_->lineup_s() - starter_->unrepeated_s() + starter_->pending_s();
    work(lineup, plan_turns(lineup, limits_, paces, setup_s, errand_), setup_s);
  });
}

/// A script may draw numbers that no seed fixes. So the others are checked only from the baseline's
/// second process on, which shows whether it does.
bool Experiment::has_checked_repeats(const Lineup& lineup) {
  if (!spec(0).is_command() || is_repeatable_) return true;
  const OutputTrace trace = lineup.front()->trace_outputs(/*losses=*/0);
  std::optional<OutputCheck>& own = entrants_.front().output_check;
  if (!own) expected_ = trace;
  const OutputCheck check = userbench::check_outputs(expected_, trace, rules_.tolerance);
  if (own) is_repeatable_ = check.sameness != Sameness::kDifferent;
  own = own.value_or(check);
  return is_repeatable_.has_value();
}

/// Each variant is checked once, at the start of a process.
void Experiment::check_outputs(const Positions& positions, const Lineup& lineup) {
  if (!has_checked_repeats(lineup)) return;
  for (std::size_t place = 0; place < positions.size(); ++place) {
    std::optional<OutputCheck>& check = entrants_[positions[place]].output_check;
    if (check) continue;
    const OutputTrace trace = lineup[place]->trace_outputs(/*losses=*/0);
    if (place == 0) expected_ = trace;
    check = is_repeatable_ == false ? unrepeatable_outputs()
                                    : userbench::check_outputs(expected_, trace, rules_.tolerance);
    if (place == 0 || check->sameness == Sameness::kSame || rules_.outputs == OutputRule::kRecord)
      continue;
    const bool differs = check->sameness == Sameness::kDifferent;
    const std::string message = fmt::format("the two sides' outputs {}: {}",
                                            differs ? "differ" : "are unchecked", check->reason);
    if (rules_.outputs >= (differs ? OutputRule::kRefuseDifferent : OutputRule::kRequireSame))
      throw std::runtime_error(message);
    if (differs) warn(message);
  }
}

void Experiment::add_sample(const Positions& positions, const Lineup& lineup,
                            std::vector<TimedProcess> timed) {
  for (std::size_t place = 0; place < positions.size(); ++place) {
    Entrant& entrant = entrants_[positions[place]];
    if (entrant.most_steps == 0) entrant.lost_values = lineup[place]->look_for_lost_values();
    const std::vector<double>& steps_ms = timed[place].steps.steps_ms;
    entrant.most_steps = std::max<std::int64_t>(entrant.most_steps, std::ssize(steps_ms));
    const ProcessFacts& facts = timed[place].facts;
    entrant.cold_steps.try_emplace(heap_, count_cold_steps(facts.first_steps_ms, steps_ms));
    if (facts.loaded.steps_vary) {
      entrant.pace.note(steps_ms);
    } else {
      entrant.pace.note_alike(steps_ms,
                              static_cast<std::size_t>(facts.steps_run) - steps_ms.size());
    }
    if (limits_.times_steps && (rules_.shows_throughput || counts(quantity::kThroughput)))
      add_throughput(timed[place], entrant.variant.spec);
    if (!timed[place].facts.warning.empty()) warn(timed[place].facts.warning);
  }
  // Allocations seldom vary, so two samples do unless the verdict depends on them.
  const bool needs_allocations = causes_.is_on() || (rules_.may_steady_heap && limits_.times_steps);
  if (counts(quantity::kAllocated) || (needs_allocations && tally_.size() < 2))
    causes_.add_allocations(lineup, timed);
  require_measured(primary_.name, timed);
  for (const std::string& name : rules_.counted) require_measured(name, timed);

  Sample sample{.heap = heap_};
  for (std::size_t place = 0; place < positions.size(); ++place)
    sample.processes[positions[place]] = std::move(timed[place]);
  tally_.add(std::move(sample));
  choose_heap();
  const auto names_rival = [](const std::string& text) {
    return text.starts_with(kRivalWarningStart);
  };
  if (const auto rival = rival_process(); rival && std::ranges::none_of(warnings_, names_rival))
    warn(rival_warning(*rival));
}

/// The first lineup may have done imports or scouted, and then the second says what a pair costs.
/// A plain change needs no more budget.
void Experiment::check_budget(double setup_s, const std::vector<TimedProcess>& timed) {
  const bool is_untypical = tally_.size() == 0 && (starter_->unrepeated_s() > setup_s ||
                                                   timed.front().facts.loaded.steps_vary);
  if (is_untypical || errand_ == Errand::kConfirm || std::exchange(has_checked_budget_, true))
    return;
  double sample_s = setup_s;
  double step_ms = 0;
  for (const TimedProcess& own : timed) {
    sample_s += std::reduce(own.steps.steps_ms.begin(), own.steps.steps_ms.end()) / 1e3;
    step_ms = std::max(step_ms, mean(own.steps.steps_ms));
  }
  if (kFirstCheck * sample_s <= rules_.budget.seconds) return;
  const bool is_start_slow =
      setup_s > kFewestRounds * static_cast<double>(timed.size()) * step_ms / 1e3;
  warn(fmt::format(
      "a budget of {:g} s is too small for {}: a pair takes {:.1f} s, so expect no verdict on a "
      "small change; give it {:.0f} s{}",
      rules_.budget.seconds,
      is_start_slow ? fmt::format("processes that take {:.1f} s to start and warm up", setup_s)
                    : "steps of " + format_duration(step_ms),
      sample_s, std::ceil(2 * kFirstCheck * sample_s),
      is_start_slow || spec(0).settings.batch_size.value_or(1) == 1 ? "" : ", or a smaller -b"));
}

/// Profiles one more lineup if a change was found and none has been profiled.
void Experiment::finish(const RunStore* store) {
  if (causes_.is_on() && !causes_.has_profiles() && !stop_signal() &&
      is_change(rows().front().verdict)) {
    heap_ = tally_.heap();
    const auto work = [&](const Lineup& lineup, const TurnPlan& plan, double) {
      profile(lineup, plan);
    };
    const Outcome ending = with_warm_lineup({0, 1}, store, work, /*is_only_profiled=*/true);
    starter_->end();
    spent_s_ += starter_->lineup_s();
    if (ending.status != Status::kOk) warn("no causes, as profiling failed: " + ending.error);
  }
  if (!causes_.failure().empty()) warn("no causes, as profiling failed: " + causes_.failure());
  starter_->close();
}

}  // namespace userbench
