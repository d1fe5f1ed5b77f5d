#include "studies/explain/trials.hpp"

#include <fmt/ranges.h>

#include <cmath>

#include "base/text.hpp"
#include "base/units.hpp"
#include "studies/experiment/experiment.hpp"
#include "studies/experiment/saved_command.hpp"
#include "studies/race/standings.hpp"
#include "studies/tune/space.hpp"

namespace userbench {
namespace {

/// A gain below this is not worth a flag.
constexpr double kSmallestUsefulGain = 0.02;

std::string flags_for(const Fields& fix) {
  FlagList flags;
  for (const auto& [key, value] : fix) {
    const bool is_switch = std::holds_alternative<bool>(value);
    flags.push_back(
        {OptionSpec{.key = key}.flag(), is_switch ? std::nullopt : std::optional(to_text(value))});
  }
  return shell_text(flags);
}

/// Returns the case without its profiling, which an experiment does not need.
CaseSpec only_case(const Suite& suite, const Options& options) {
  CaseSpec spec = suite.plan(options).plan.cases.at(0);
  spec.profiling = {};
  spec.repeats = 1;
  spec.layout.binds_threads = true;
  return spec;
}

}  // namespace

void Trials::take_turns(const ObservedCase& observed, const Fields& fix, Trial& trial) const {
  const auto [suite, options] = read_saved_command(observed.command);
  const TuningSpace space{.baseline = only_case(suite, options)};
  const CaseSpec fixed = space.candidate(
      {{.apply = [&](CaseSpec& spec) { spec.settings = spec.settings.with(fix); }}});
  trial.command = fixed.command();

  const std::unique_ptr<Driver> driver = suite.make_driver();
  bool are_outputs_checked = false;
  const auto check_outputs = [&](std::deque<LiveVariant>& live) {
    if (std::exchange(are_outputs_checked, true)) return;
    const Outputs expected = live.front().outputs({});
    if (!is_checkable(expected)) {
      trial.note = "the step returns nothing by which to check it";
    } else if (const auto mismatch = describe_mismatch(expected, live.back().outputs({}),
                                                       space.tolerance_for(fixed.settings))) {
      trial.outcome = TrialOutcome::kOutputDiffers;
      throw std::runtime_error(*mismatch);
    }
  };
  // A race's intervals need few processes, which matters when a step takes seconds.
  Standings standings(2);
  const auto add_lineup = [&](auto& /*live*/, const std::vector<std::vector<Series>>& measured) {
    standings.add(
        {{0, costs_of(measured.front().front())}, {1, costs_of(measured.back().front())}});
  };
  const CaseFiles files =
      store_.open_case(fmt::format("{}-{}", fixed.id(), fmt::join(std::views::keys(fix), "-")));
  Experiment experiment({{"without the fix", space.baseline, files.log("as it was")},
                         {"with the fix", fixed, files.log("fixed")}},
                        *driver,
                        {.threshold = [](const ComparisonRow&) { return kSmallestUsefulGain; },
                         .budget_s = budget_s_,
                         .compares_outputs = false,
                         .explains = false,
                         .on_first_step = check_outputs,
                         .on_sample = add_lineup});
  Progress progress(fmt::format("{} with {}", observed.seen.id, trial.flags), 1, 1);
  while (
      experiment.can_go_on(budget_s_ - experiment.spent_s()) &&
      (experiment.samples() < 2 || !(standings.can_tell_apart(0, 1) || standings.is_precise(1)))) {
    progress.update("taking turns", experiment.spent_s() / budget_s_);
    experiment.take_sample(nullptr);
  }
  progress.finish(format_count(experiment.samples(), "pair"));
  experiment.outcome().throw_unless_ok();
  const std::optional<Evidence> evidence = standings.against_reference(1);
  if (!evidence || !evidence->interval) throw std::runtime_error("it was interrupted");
  trial.ratio = std::exp(evidence->log_ratio);
  trial.interval = {std::exp(evidence->interval->low), std::exp(evidence->interval->high)};
  const bool seems_faster = *trial.ratio < 1 - kSmallestUsefulGain;
  trial.outcome =
      seems_faster && trial.interval->high < 1 ? TrialOutcome::kFaster : TrialOutcome::kNoFaster;
  if (seems_faster && trial.outcome == TrialOutcome::kNoFaster)
    trial.note = "that gain is within the noise, which a larger --budget would narrow";
  if (field<std::string>(experiment.facts(0), "workload") != observed.workload)
    trial.note = "the model has changed since it was profiled";
}

Trial Trials::measure(const ObservedCase& observed, const Fields& fix) const {
  Trial trial{.flags = flags_for(fix)};
  const Outcome outcome = outcome_of([&] { take_turns(observed, fix, trial); });
  if (outcome.status != Status::kOk) trial.note = join(split(outcome.error, '\n'), "; ");
  return trial;
}

void Trials::run(const ObservedCase& observed, std::span<Finding> findings,
                 Breakdown& breakdown) const {
  std::map<Fields, Trial> measured;
  Fields helpful;
  for (Finding& finding : findings) {
    if (finding.fix.empty() || stop_signal()) continue;
    if (!measured.contains(finding.fix)) measured[finding.fix] = measure(observed, finding.fix);
    finding.tried = measured[finding.fix];
    if (finding.tried->outcome == TrialOutcome::kFaster)
      helpful.insert(finding.fix.begin(), finding.fix.end());
    save_();
  }
  if (helpful.empty() || measured.contains(helpful) || stop_signal()) return;
  breakdown.together = measure(observed, helpful);
  save_();
}

}  // namespace userbench
