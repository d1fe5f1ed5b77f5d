#include "studies/tune/tune.hpp"

#include "base/errors.hpp"
#include "base/sequences.hpp"
#include "base/units.hpp"
#include "os/console.hpp"
#include "os/process/presence.hpp"
#include "results/documents.hpp"
#include "results/new_run.hpp"
#include "run/options/device_options.hpp"
#include "run/progress.hpp"
#include "run/steps/disturbances.hpp"
#include "run/steps/step_driver.hpp"
#include "studies/experiment/experiment.hpp"
#include "studies/tune/live_evaluator.hpp"
#include "studies/tune/saved_config.hpp"
#include "studies/tune/text.hpp"

namespace userbench {
namespace {

/// Returns the processes that have done the model's imports.
std::shared_ptr<ForkPool> find_best(const TunePlan& plan, Driver& driver, RunStore& store,
                                    Tuning& tuning) {
  print_note("Tuning {} for up to {:g} s", tuning.id, plan.budget_s);
  LiveEvaluator evaluator(plan.space, driver, store.open_case("search"), plan.budget_s,
                          [&](const Attempt& attempt) {
                            tuning.attempts.push_back(attempt);
                            store.save(versioned_document(tuning));
                            print_note("{}: {}", attempt.change, describe_attempt(attempt));
                          });
  tuning.environment.insert(evaluator.baseline_environment().begin(),
                            evaluator.baseline_environment().end());
  tuning.settings = tuning.settings.completed_by(evaluator.baseline_loaded().settings);
  tuning.command = with_found_device(plan.space.baseline, tuning.settings).command();
  tuning.baseline_ms = evaluator.baseline_ms();
  SearchResult found = search(plan.space.knobs, evaluator);
  tuning.best = std::move(found.best);
  tuning.untried = std::move(found.untried);
  if (const std::optional<int> rival = rival_process())
    print_warning(tuning.warnings.emplace_back(rival_warning(*rival)));
  return evaluator.forks();
}

/// The search keeps whatever was lucky, so only new processes can say what it is worth.
void confirm(const TunePlan& plan, Driver& driver, const RunStore& store, double budget_s,
             std::shared_ptr<ForkPool> forks, Tuning& tuning) {
  const CaseSpec best = plan.space.candidate(tuning.best);
  Experiment experiment(
      {{"control", plan.space.baseline}, {"treatment", best}}, driver,
      {.threshold = [](const ComparisonRow& /*row*/) { return kSmallestGain; },
       .follows = quantity::kSustained,
       .budget = {budget_s, plan.extension_s},
       .outputs = OutputRule::kWarn,
       .tolerance = plan.space.tolerance_for(best.settings.completed_by(tuning.settings.saved())),
       .forking = {.pool = std::move(forks)}});
  Progress progress("against the current settings", 1, 1);
  experiment.run(&store, &progress);
  progress.finish(format_count(experiment.samples(), "pair"));
  experiment.outcome().throw_unless_ok();
  const ComparisonRow row = experiment.contrast(1, experiment.cost_series()).row;
  tuning.warnings += experiment.warnings();
  if (!row.ratio || !row.interval) return;  // a stop signal came first
  tuning.pairs = experiment.samples();
  tuning.baseline_ms = row.control;
  tuning.speedup = 1 / *row.ratio;
  tuning.interval = {1 / row.interval->high, 1 / row.interval->low};
  tuning.confirmed = row.verdict == Verdict::kImproved;
  if (tuning.confirmed) tuning.command = with_found_device(best, tuning.settings).command();
}

}  // namespace

Tuning pending_tuning(const TunePlan& plan) {
  const CaseSpec& baseline = plan.space.baseline;
  Tuning tuning{.id = baseline.id(),
                .objective = plan.objective,
                .settings = baseline.settings,
                .environment = describe_new_run(plan.run.labels),
                .command = baseline.command()};
  for (const auto& [key, value] : plan.run.tags) tuning.environment["tag." + key] = value;
  return tuning;
}

int run_tune(const TunePlan& plan) {
  catch_stop_signals();
  announce_measuring();
  const Stopwatch watch;
  Tuning tuning = pending_tuning(plan);
  RunStore store(plan.run.destination, {.suite = "tune", .prefix = "tuning"},
                 [&](const std::string& /*folder*/) { return versioned_document(tuning); });

  StepDriver driver;
  driver.pools_instances = plan.objective == quantity::kThroughput;
  const Outcome outcome = outcome_of([&] {
    const std::shared_ptr<ForkPool> forks = find_best(plan, driver, store, tuning);
    if (!tuning.best.empty())
      confirm(plan, driver, store, plan.budget_s - watch.seconds(), forks, tuning);
    CaseDeadline(std::nullopt).check(Clock::now());
    if (!tuning.best.empty()) return;
    tuning.speedup = 1;
    tuning.interval = {1, 1};
  });
  tuning.status = outcome.status;
  tuning.error = outcome.error;

  const std::string document = versioned_document(tuning);
  store.save(document);
  const bool delivered = store.deliver(render_tuning(tuning), document);
  print_note("Tuning: " + store.summary_path().string());
  if (const std::optional<int> signal = stop_signal()) return kExitSignalBase + *signal;
  if (tuning.status != Status::kOk) return kExitCaseFailed;
  if (!plan.config.empty()) {
    const CaseSpec kept =
        plan.space.candidate(tuning.confirmed ? tuning.best : std::vector<Choice>{});
    save_config(plan.config, tuning, with_found_device(kept, tuning.settings));
    print_note("Config: {0}; run it with 'userbench run {1} -c {0}'", plan.config.string(),
               plan.run.suite);
  }
  return delivered ? kExitOk : kExitCaseFailed;
}

}  // namespace userbench
