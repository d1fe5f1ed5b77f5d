#include "studies/explain/trials.hpp"

#include <fmt/ranges.h>

#include "base/text.hpp"
#include "base/units.hpp"
#include "run/planning/resolver.hpp"
#include "run/steps/outputs.hpp"
#include "studies/experiment/experiment.hpp"
#include "studies/experiment/saved_command.hpp"
#include "studies/revisions/command_workspaces.hpp"

namespace userbench {
namespace {

std::string flags_for(const Fields& fix) {
  FlagList flags;
  for (const auto& [key, value] : fix) {
    const bool is_switch = std::holds_alternative<bool>(value);
    flags.push_back(
        {OptionSpec{.key = key}.flag(), is_switch ? std::nullopt : std::optional(to_text(value))});
  }
  return shell_text(flags);
}

}  // namespace

void Trials::take_turns(const ObservedCase& observed, const Fields& fix, Trial& trial) const {
  const auto [suite, options] = read_saved_command(observed.command, programs_);
  CaseSpec baseline = suite.plan(options).plan.cases.at(0);
  baseline.layout.binds_threads = true;
  CaseSpec fixed = baseline;
  fixed.settings = fixed.settings.with(fix);
  fixed = resolve(std::move(fixed));
  require_runnable(fixed);
  for (CaseSpec* spec : {&baseline, &fixed})
    give_commands_workspaces({spec, 1}, store_.run_folder());
  trial.command = fixed.command();

  const std::unique_ptr<Driver> driver = suite.make_driver();
  const CaseFiles files =
      store_.open_case(fmt::format("{}-{}", fixed.id(), fmt::join(std::views::keys(fix), "-")));
  Experiment experiment(
      {{"without the fix", baseline}, {"with the fix", fixed}}, *driver,
      {.threshold = [](const ComparisonRow&) { return kSmallestGain; },
       .follows = quantity::kSustained,
       .budget = budget_,
       .outputs = OutputRule::kRefuseDifferent,
       .tolerance = rounding_tolerance(fixed.settings),
       .log_of =
           [&](std::size_t variant) { return files.log(variant == 0 ? "as it was" : "fixed"); }});
  Progress progress(fmt::format("{} with {}", observed.seen.id, trial.flags), 1, 1);
  experiment.run(nullptr, &progress);
  progress.finish(format_count(experiment.samples(), "pair"));
  const OutputCheck check = experiment.output_check().value_or(OutputCheck{});
  if (check.sameness == Sameness::kDifferent) {
    trial.outcome = TrialOutcome::kOutputDiffers;
    throw std::runtime_error(check.reason);
  }
  experiment.outcome().throw_unless_ok();
  const Series& cost = experiment.cost_series();
  const ComparisonRow row = experiment.contrast(1, cost).row;
  if (!row.ratio || !row.interval) throw std::runtime_error("it was interrupted");
  // A trial's ratio is one of times, whichever way its series is better.
  const bool is_time = cost.better == Better::kLower;
  trial.ratio = is_time ? *row.ratio : 1 / *row.ratio;
  trial.interval =
      is_time ? *row.interval : Interval{1 / row.interval->high, 1 / row.interval->low};
  trial.outcome =
      row.verdict == Verdict::kImproved ? TrialOutcome::kFaster : TrialOutcome::kNoFaster;
  if (*trial.ratio < 1 - kSmallestGain && trial.outcome == TrialOutcome::kNoFaster)
    trial.note = "that gain is within the noise, which a larger --budget would narrow";
  if (check.sameness == Sameness::kUnchecked)
    trial.note = "its outputs are unchecked: " + check.reason;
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
