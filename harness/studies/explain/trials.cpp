#include "studies/explain/trials.hpp"

#include "base/text.hpp"
#include "base/units.hpp"
#include "studies/experiment/experiment.hpp"
#include "studies/experiment/saved_command.hpp"
#include "studies/tune/space.hpp"

namespace userbench {
namespace {

/// A gain below this is not worth a flag.
constexpr double kSmallestUsefulGain = 0.02;

std::string flags_for(const Fields& cure) {
  std::vector<std::string> words;
  for (const auto& [key, value] : cure) {
    words.push_back(OptionSpec{.key = key}.flag());
    if (!std::holds_alternative<bool>(value)) words.push_back(to_text(value));
  }
  return join(words, " ");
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

void Trials::take_turns(const ObservedCase& observed, const Fields& cure, Trial& trial) const {
  const auto [suite, options] = read_saved_command(observed.command);
  const TuningSpace space{.baseline = only_case(suite, options)};
  const CaseSpec cured = space.candidate(
      {{.apply = [&](CaseSpec& spec) { spec.settings = spec.settings.with(cure); }}});
  trial.command = cured.command();

  const std::unique_ptr<Driver> driver = suite.make_driver();
  bool are_outputs_checked = false;
  const auto check_outputs = [&](std::deque<LiveVariant>& live) {
    if (std::exchange(are_outputs_checked, true)) return;
    const Outputs expected = live.front().outputs({});
    if (!is_checkable(expected)) {
      trial.note = "the step returns nothing by which to check it";
    } else if (const auto mismatch = describe_mismatch(expected, live.back().outputs({}),
                                                       space.tolerance_for(cured.settings))) {
      trial.outcome = TrialOutcome::kOutputDiffers;
      throw std::runtime_error(*mismatch);
    }
  };
  Experiment experiment({{"as it was", space.baseline}, {"cured", cured}}, *driver,
                        {.threshold = [](const ComparisonRow&) { return kSmallestUsefulGain; },
                         .budget_s = budget_s_,
                         .compares_outputs = false,
                         .explains = false,
                         .on_first_step = check_outputs});
  Progress progress(fmt::format("{} with {}", observed.seen.id, trial.flags), 1, 1);
  experiment.run(&store_, progress);
  progress.finish(format_count(experiment.samples(), "pair"));
  experiment.outcome().throw_unless_ok();
  const ComparisonRow row = experiment.rows().front();
  if (!row.ratio || !row.interval) throw std::runtime_error("it was interrupted");
  trial.ratio = row.ratio;
  trial.interval = row.interval;
  trial.outcome = row.interval->high < 1 && *row.ratio < 1 - kSmallestUsefulGain
                      ? TrialOutcome::kFaster
                      : TrialOutcome::kNoFaster;
  if (trial.outcome == TrialOutcome::kNoFaster && row.verdict == Verdict::kInconclusive)
    trial.note = "a larger --budget could show a smaller gain";
  if (field<std::string>(experiment.facts(0), "workload") != observed.workload)
    trial.note = "the model has changed since it was profiled";
}

Trial Trials::measure(const ObservedCase& observed, const Fields& cure) const {
  Trial trial{.flags = flags_for(cure)};
  const Outcome outcome = outcome_of([&] { take_turns(observed, cure, trial); });
  if (outcome.status != Status::kOk) trial.note = join(split(outcome.error, '\n'), "; ");
  return trial;
}

void Trials::run(const ObservedCase& observed, std::span<Finding> findings,
                 Breakdown& breakdown) const {
  std::map<Fields, Trial> measured;
  Fields helpful;
  for (Finding& finding : findings) {
    if (finding.cure.empty() || stop_signal()) continue;
    if (!measured.contains(finding.cure)) measured[finding.cure] = measure(observed, finding.cure);
    finding.tried = measured[finding.cure];
    if (finding.tried->outcome == TrialOutcome::kFaster)
      helpful.insert(finding.cure.begin(), finding.cure.end());
    save_();
  }
  if (helpful.empty() || measured.contains(helpful) || stop_signal()) return;
  breakdown.together = measure(observed, helpful);
  save_();
}

}  // namespace userbench
