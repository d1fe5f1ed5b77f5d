#include "runner/run.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <ctime>
#include <random>

#include "base/errors.hpp"
#include "base/shell.hpp"
#include "base/units.hpp"
#include "profile/grouping.hpp"
#include "results/documents.hpp"
#include "results/reading.hpp"
#include "results/render.hpp"
#include "runner/accuracy.hpp"
#include "runner/harness_trace.hpp"
#include "runner/progress.hpp"
#include "runner/step_loop.hpp"
#include "runner/warnings.hpp"
#include "system/console.hpp"
#include "system/machine.hpp"
#include "system/utc.hpp"

namespace userbench {
namespace {

class Run {
 public:
  Run(const Plan& plan, const WorkerFactory& make_worker)
      : plan_(plan),
        make_worker_(make_worker),
        result_(starting_result(plan)),
        store_(open_store(plan, result_)) {}

  int execute() {
    std::optional<HarnessTrace> trace;
    if (plan_.traces_harness) trace.emplace(store_.run_folder());
    for (std::size_t index = 0; index < plan_.cases.size() && !stop_signal(); ++index) {
      run_case(index);
      store_.save(summary_document(result_));
      if (trace) trace->flush();
    }
    return conclude_run(result_, store_);
  }

 private:
  void run_case(std::size_t index) {
    const PlannedCase& planned = plan_.cases[index];
    CaseResult& result = *std::ranges::find(result_.cases, planned.id, &CaseResult::id);
    const Scope whole_case = record(planned.id);
    PhaseSpans phases;
    Progress progress(planned.id, index + 1, plan_.cases.size());
    const CaseDeadline deadline(planned.timeout_s);
    const PhaseObserver observe = [&](std::string_view phase, double fraction) {
      deadline.check(Clock::now());
      phases.enter(phase);
      progress.update(phase, fraction);
    };
    const Outcome outcome = outcome_of([&] {
      const CaseFiles files = store_.open_case(planned.id);
      for (int repeat = 0; repeat < planned.repeats; ++repeat) {
        observe("starting", 0);
        run_process(*make_worker_(files.log(), deadline), planned, files, observe, result);
      }
      if (!planned.accuracy) return;
      observe("checking accuracy", 0);
      check_accuracy(planned, [&] { return make_worker_(files.log(), deadline); }, result);
    });
    result.status = outcome.status;
    result.error = outcome.error;
    if (result.was_timed()) {
      std::ranges::move(find_warnings(planned, result, result_.environment_of(result)),
                        std::back_inserter(result.warnings));
      std::ranges::move(case_metrics(result, planned.metrics), std::back_inserter(result_.metrics));
    }
    const std::optional<double> latency = case_figure(result, metric_kind("latencies"));
    progress.finish(result.status == Status::kOk ? format_duration(*latency) + " a step"
                                                 : std::string(to_string(result.status)));
  }

  void run_process(Worker& worker, const PlannedCase& planned, const CaseFiles& files,
                   const PhaseObserver& observe, CaseResult& result) {
    StepPlan steps{planned.pacing, planned.profiling, steps_wanted_for(planned.metrics)};
    steps.pacing.budget_s /= planned.repeats;
    steps.profiling.enabled = planned.profiling.enabled && result.processes.empty();

    Description description = worker.describe();
    if (!result.environment.empty()) result.environment.merge(Fields(description.environment));
    result_.environment.merge(description.environment);
    ProcessSamples& samples = result.processes.emplace_back(ProcessSamples{.pid = description.pid});
    observe("loading", 0);
    const Loaded loaded = worker.load(planned.load);
    samples.load_ms = loaded.load_ms;
    result.parameters = loaded.parameters;

    run_steps(worker, steps, samples, observe);
    files.save_process(result_, samples.pid, process_metrics(result, samples, planned.metrics));
    if (steps.profiling.enabled) {
      result.profile = worker.profile(
          {.trace = steps.profiling.record.trace ? files.prepare_trace(steps.profiling.gzip) : ""});
      files.save_profile(*result.profile, plan_.view);
      condense(*result.profile, Grouping::named(plan_.view.group_by));
      if (!result.profile->trace_error.empty())
        throw std::runtime_error(result.profile->trace_error);
    }
    const Scope quitting = record("quit");
    worker.quit();
  }

  const Plan& plan_;
  const WorkerFactory& make_worker_;
  Result result_;
  RunStore store_;
};

}  // namespace

int run_plan(const Plan& plan, const WorkerFactory& make_worker) {
  catch_stop_signals();
  return Run(plan, make_worker).execute();
}

Fields describe_run(const Plan& plan) {
  Fields environment = plan.labels;
  environment.merge(describe_machine());
  environment.merge(describe_repository());
  environment.emplace("timestamp", iso_utc(std::time(nullptr)));
  environment.emplace("userbench_version", USERBENCH_VERSION);
  return environment;
}

Result pending_result(const Plan& plan) {
  std::random_device random;
  Result result{.name = plan.suite,
                .run_id = fmt::format("{:08x}{:08x}", random(), random()),
                .environment = describe_run(plan),
                .tags = plan.tags,
                .view = plan.view,
                .flags = plan.flags,
                .shard = plan.shard};
  for (const PlannedCase& planned : plan.cases) {
    result.cases.push_back({.id = planned.id,
                            .command = planned.command,
                            .workload = planned.workload,
                            .settings = planned.load.settings});
  }
  return result;
}

Result starting_result(const Plan& plan) {
  Result fresh = pending_result(plan);
  if (plan.resumes.empty()) return fresh;
  Result result = read_result(plan.resumes);
  if (result.shard)
    print_note("This run is a shard; if it has been merged, merge it again afterwards.");
  for (CaseResult& again : fresh.cases) {
    std::erase_if(result.metrics,
                  [&](const Metric& metric) { return metric.info->case_id == again.id; });
    again.environment = fresh.environment;
    std::ranges::replace_if(
        result.cases, [&](const CaseResult& entry) { return entry.id == again.id; }, again);
  }
  return result;
}

RunStore open_store(const Plan& plan, Result& result) {
  if (!plan.resumes.empty())
    return {plan.destination, plan.resumes, plan.resumes.parent_path() / result.folder};
  return {plan.destination, {plan.suite}, [&](const std::string& folder) {
            result.folder = folder;
            return summary_document(result);
          }};
}

int conclude_run(const Result& result, const RunStore& store) {
  const bool delivered = store.deliver(render_result(result), summary_document(result));
  for (const CaseResult& entry : result.cases) {
    if (store.json_to_stdout() && !entry.error.empty())
      print_note(fmt::format("{}: {}", entry.id, entry.error));
  }
  print_warnings(result);
  print_note("Summary: " + store.summary_path().string());
  if (std::ranges::any_of(result.cases,
                          [](const CaseResult& entry) { return entry.profile.has_value(); })) {
    print_note("Profiles and traces: " + store.run_folder().string());
  }
  if (const std::optional<int> signal = stop_signal()) {
    print_note(fmt::format("To finish it: userbench run {} --resume {}", result.name,
                           shell_quote(store.summary_path().string())));
    return kExitSignalBase + *signal;
  }
  return result.succeeded() && delivered ? kExitOk : kExitCaseFailed;
}

}  // namespace userbench
