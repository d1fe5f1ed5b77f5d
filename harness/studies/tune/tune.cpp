#include "studies/tune/tune.hpp"

#include <fmt/format.h>

#include "base/errors.hpp"
#include "base/units.hpp"
#include "os/console.hpp"
#include "os/process/presence.hpp"
#include "run/progress.hpp"
#include "run/run_record.hpp"
#include "run/steps/disturbances.hpp"
#include "studies/experiment/trial.hpp"
#include "studies/tune/document.hpp"
#include "studies/tune/referee.hpp"
#include "studies/tune/render.hpp"
#include "studies/tune/saved_config.hpp"

namespace userbench {
namespace {

void find_best(const TunePlan& plan, RunStore& store, Tuning& tuning) {
  print_note(fmt::format("Tuning {} for up to {:g} s", tuning.id, plan.budget_s));
  LiveReferee referee(
      plan.space, store.open_case("search"), plan.budget_s, [&](const Attempt& attempt) {
        tuning.attempts.push_back(attempt);
        store.save(tuning_document(tuning));
        print_note(fmt::format("{}: {}", attempt.change, describe_attempt(attempt)));
      });
  tuning.environment.insert(referee.stock_environment().begin(), referee.stock_environment().end());
  tuning.stock_ms = referee.stock_ms();
  SearchResult found = search(plan.space.knobs, referee);
  tuning.best = std::move(found.best);
  tuning.untried = std::move(found.untried);
  if (const std::optional<int> rival = rival_process())
    print_warning(tuning.warnings.emplace_back(rival_warning(*rival)));
}

/// The search keeps whatever was lucky, so only new processes can say what it is worth.
void confirm(const TunePlan& plan, const RunStore& store, double budget_s, Tuning& tuning) {
  const Candidate best = plan.space.plan(flags_of(tuning.best));
  Trial trial(latency_row(tuning.id), {plan.space.plan("").variant, best.variant},
              {.question = {kSmallestGain},
               .budget_s = budget_s,
               .tolerance = best.tolerance,
               .explains = false});
  Progress progress("against the stock settings", 1, 1);
  while (trial.can_go_on(budget_s - trial.spent_s())) {
    progress.update("taking turns", trial.spent_s() / budget_s);
    trial.run_pair(store);
  }
  progress.finish(format_count(trial.pairs(), "pair"));
  if (trial.outcome().status != Status::kOk)
    throw CaseStop(trial.outcome().status, trial.outcome().error);
  const ComparisonRow row = trial.row();
  std::ranges::copy(trial.warnings(), std::back_inserter(tuning.warnings));
  if (!row.ratio || !row.interval) return;  // a stop signal came first
  tuning.pairs = trial.pairs();
  tuning.stock_ms = row.control;
  tuning.speedup = 1 / *row.ratio;
  tuning.interval = {1 / row.interval->high, 1 / row.interval->low};
  tuning.confirmed = row.verdict == Verdict::kImproved;
  if (tuning.confirmed) tuning.command = best.variant.planned.command;
}

}  // namespace

Tuning pending_tuning(const TunePlan& plan) {
  const PlannedCase& stock = plan.stock.cases.front();
  Tuning tuning{.id = stock.id,
                .objective = plan.objective,
                .settings = stock.load.settings,
                .environment = describe_run(plan.stock),
                .command = stock.command};
  for (const auto& [key, value] : plan.stock.tags) tuning.environment["tag." + key] = value;
  return tuning;
}

int run_tune(const TunePlan& plan) {
  catch_stop_signals();
  announce_measuring();
  const Stopwatch watch;
  Tuning tuning = pending_tuning(plan);
  RunStore store(plan.stock.destination, {.suite = "tune", .prefix = "tuning"},
                 [&](const std::string& /*folder*/) { return tuning_document(tuning); });

  const Outcome outcome = outcome_of([&] {
    find_best(plan, store, tuning);
    if (!tuning.best.empty()) confirm(plan, store, plan.budget_s - watch.seconds(), tuning);
    CaseDeadline(std::nullopt).check(Clock::now());
    if (!tuning.best.empty()) return;
    tuning.speedup = 1;
    tuning.interval = {1, 1};
  });
  tuning.status = outcome.status;
  tuning.error = outcome.error;

  const std::string document = tuning_document(tuning);
  store.save(document);
  const bool delivered = store.deliver(render_tuning(tuning), document);
  print_note("Tuning: " + store.summary_path().string());
  if (const std::optional<int> signal = stop_signal()) return kExitSignalBase + *signal;
  if (tuning.status != Status::kOk) return kExitCaseFailed;
  if (!plan.config.empty()) {
    save_config(plan.config, tuning, plan.run_options);
    print_note(
        fmt::format("Config: {0}; run it with 'userbench run cpu -c {0}'", plan.config.string()));
  }
  return delivered ? kExitOk : kExitCaseFailed;
}

}  // namespace userbench
