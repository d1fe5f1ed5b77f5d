#include "runner/run.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <ctime>

#include "base/errors.hpp"
#include "base/units.hpp"
#include "results/render.hpp"
#include "runner/progress.hpp"
#include "runner/step_loop.hpp"
#include "runner/warnings.hpp"
#include "system/console.hpp"
#include "system/machine.hpp"

namespace userbench {
namespace {

class Run {
 public:
  Run(const Plan& plan, const WorkerFactory& make_worker)
      : plan_(plan),
        make_worker_(make_worker),
        result_(pending_result(plan)),
        store_(plan.destination, result_, std::time(nullptr)) {}

  int execute() {
    for (std::size_t index = 0; index < plan_.cases.size() && !stop_signal(); ++index) {
      run_case(index);
      save();
    }
    report();
    if (const std::optional<int> signal = stop_signal()) return kExitSignalBase + *signal;
    return result_.succeeded() && saved_ ? kExitOk : kExitCaseFailed;
  }

 private:
  void run_case(std::size_t index) {
    const PlannedCase& planned = plan_.cases[index];
    CaseResult& result = result_.cases[index];
    Progress progress(planned.id, index + 1, plan_.cases.size());
    const CaseDeadline deadline(planned.timeout_s);
    const PhaseObserver observe = [&](std::string_view phase, double fraction) {
      deadline.check(Clock::now());
      progress.update(phase, fraction);
    };
    const Outcome outcome = outcome_of([&] {
      const CaseFiles files = store_.open_case(planned.id);
      for (int repeat = 0; repeat < planned.repeats; ++repeat) {
        observe("loading", 0);
        run_process(*make_worker_(files.log(), deadline), planned, files, observe, result);
      }
    });
    result.status = outcome.status;
    result.error = outcome.error;
    if (result.status != Status::kOk) {
      progress.finish(to_string(result.status));
      return;
    }
    result.warnings = find_warnings(planned, result, result_.environment);
    std::ranges::move(case_metrics(result, planned.metrics), std::back_inserter(result_.metrics));
    progress.finish(format_duration(case_figure(result, metric_kind("latencies")).value_or(0)) +
                    " a step");
  }

  void run_process(Worker& worker, const PlannedCase& planned, const CaseFiles& files,
                   const PhaseObserver& observe, CaseResult& result) {
    StepPlan steps{planned.pacing, planned.profiling, steps_wanted_for(planned.metrics)};
    steps.pacing.budget_s /= planned.repeats;
    steps.profiling.enabled = planned.profiling.enabled && result.processes.empty();

    Description description = worker.describe();
    result_.environment.merge(description.environment);
    ProcessSamples& samples = result.processes.emplace_back(ProcessSamples{.pid = description.pid});
    const Loaded loaded = worker.load(planned.load);
    samples.load_ms = loaded.load_ms;
    result.parameters = loaded.parameters;

    run_steps(worker, steps, samples, observe);
    files.save_process(result_, samples.pid, process_metrics(result, samples, planned.metrics));
    if (steps.profiling.enabled) {
      result.profile =
          worker.profile({.trace = steps.profiling.trace ? files.prepare_trace() : ""});
      files.save_profile(*result.profile, plan_.view);
    }
    worker.quit();
  }

  /// A disk that is full now may not be after the next case, so the run goes on.
  void save() {
    try {
      store_.save(result_);
      saved_ = true;
    } catch (const InputError& error) {
      report_error(error);
      saved_ = false;
    }
  }

  void report() const {
    if (!plan_.destination.json_to_stdout()) {
      print_result(render_result(result_));
    } else {
      for (const CaseResult& entry : result_.cases) {
        if (!entry.error.empty()) print_note(fmt::format("{}: {}", entry.id, entry.error));
      }
    }
    store_.save_to_stream(result_);
    print_warnings(result_);
    if (!saved_) return;
    print_note("Summary: " + store_.summary_path().string());
    if (std::ranges::any_of(result_.cases,
                            [](const CaseResult& entry) { return entry.profile.has_value(); })) {
      print_note("Profiles and traces: " + store_.run_folder().string());
    }
  }

  const Plan& plan_;
  const WorkerFactory& make_worker_;
  Result result_;
  RunStore store_;
  bool saved_ = true;
};

}  // namespace

int run_plan(const Plan& plan, const WorkerFactory& make_worker) {
  catch_stop_signals();
  return Run(plan, make_worker).execute();
}

Result pending_result(const Plan& plan) {
  Result result{
      .name = plan.suite, .environment = plan.labels, .tags = plan.tags, .view = plan.view};
  result.environment.merge(describe_machine());
  result.environment.merge(describe_repository());
  result.environment.emplace("userbench_version", USERBENCH_VERSION);
  for (const PlannedCase& planned : plan.cases) {
    result.cases.push_back({.id = planned.id,
                            .command = planned.command,
                            .workload = planned.workload,
                            .settings = planned.load.settings});
  }
  return result;
}

}  // namespace userbench
