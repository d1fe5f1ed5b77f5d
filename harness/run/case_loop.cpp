#include "run/case_loop.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/units.hpp"
#include "os/machine/saved_peaks.hpp"
#include "os/process/presence.hpp"
#include "results/documents.hpp"
#include "run/harness_trace.hpp"
#include "run/progress.hpp"
#include "run/run_record.hpp"
#include "run/steps/accuracy.hpp"
#include "run/steps/step_loop.hpp"
#include "run/steps/warnings.hpp"
#include "trace/profile/grouping.hpp"

namespace userbench {
namespace {

StepPlan step_plan(const PlannedCase& planned, std::size_t instance, bool is_profiled) {
  StepPlan steps{planned.pacing, planned.profiling, steps_wanted_for(planned.metrics)};
  steps.pacing.budget_s /= planned.repeats;
  steps.profiling.enabled = is_profiled;
  if (!planned.launch.instances.empty()) steps.cpus = planned.launch.instances.at(instance).cpus;
  return steps;
}

void add_machine_limits(Profile& profile, const Fields& settings) {
  if (const std::optional<MachinePeaks> peaks = load_peaks()) {
    profile.limits = peaks->for_threads(field<std::int64_t>(settings, "threads").value_or(1));
  } else {
    profile.notes.emplace_back(
        "For each operator's share of the machine's limit, run 'userbench doctor' once.");
  }
}

class Run {
 public:
  Run(const Plan& plan, const InstancesFactory& start)
      : plan_(plan),
        start_(start),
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
        run_launch(*start_(planned.launch, files.log(), deadline), planned, files, observe, result);
      }
      if (!planned.accuracy) return;
      observe("checking accuracy", 0);
      Launch alone = planned.launch;
      if (!alone.instances.empty()) alone.instances.resize(1);
      check_accuracy(planned, [&] { return start_(alone, files.log(), deadline); }, result);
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

  void run_launch(Instances& instances, const PlannedCase& planned, const CaseFiles& files,
                  const PhaseObserver& observe, CaseResult& result) {
    const bool profiles = planned.profiling.enabled && result.processes.empty();
    const std::vector<Description> descriptions = instances.describe(planned.launch);
    note_environment(descriptions.front().environment, result);
    for (std::size_t index = 0; index < instances.count(); ++index)
      result.processes.push_back(
          {.pid = descriptions[index].pid, .instance = static_cast<int>(index)});
    const std::span<ProcessSamples> samples = std::span(result.processes).last(instances.count());

    observe("loading", 0);
    const PauseWatch pauses;
    const std::vector<Loaded> loaded = instances.load(planned.load);
    result.parameters = loaded.front().parameters;
    std::vector<Pacer> pacers;
    for (std::size_t index = 0; index < instances.count(); ++index) {
      if (!pauses.was_paused()) samples[index].load_ms = loaded[index].load_ms;
      pacers.emplace_back(step_plan(planned, index, profiles && index == 0), samples[index]);
    }

    run_steps(instances, pacers, observe);
    for (const ProcessSamples& process : samples)
      files.save_process(result_, process.pid, process_metrics(result, process, planned.metrics));
    if (profiles) collect_profile(instances.at(0), planned, pacers.front(), files, result);
    const Scope quitting = record("quit");
    for (std::size_t index = 0; index < instances.count(); ++index) instances.at(index).quit();
  }

  /// The run's is that of its first worker. A case whose worker differs gets its own.
  void note_environment(const Fields& worker, CaseResult& result) {
    if (!first_worker_) {
      first_worker_ = worker;
      result_.environment.insert(worker.begin(), worker.end());
    }
    if (result.environment.empty() && worker != first_worker_)
      result.environment = describe_run(plan_);
    if (!result.environment.empty()) result.environment.insert(worker.begin(), worker.end());
  }

  void collect_profile(Worker& worker, const PlannedCase& planned, const Pacer& pacer,
                       const CaseFiles& files, CaseResult& result) {
    const Profiling& profiling = planned.profiling;
    Profile& profile = result.profile.emplace(worker.profile(
        {.trace = profiling.record.trace ? files.prepare_trace(profiling.gzip) : ""}));
    for (const int step : pacer.paused_recordings())
      profile.notes.push_back(
          fmt::format("Step {} was paused, which may show in its times.", step));
    if (profile.has_flops) add_machine_limits(profile, planned.load.settings);
    files.save_profile(profile, plan_.view);
    condense(profile, Grouping::named(plan_.view.group_by));
    if (!profile.trace_error.empty()) throw std::runtime_error(profile.trace_error);
  }

  const Plan& plan_;
  const InstancesFactory& start_;
  std::optional<Fields> first_worker_;
  Result result_;
  RunStore store_;
};

}  // namespace

int run_plan(const Plan& plan, const InstancesFactory& start) {
  catch_stop_signals();
  announce_measuring();
  return Run(plan, start).execute();
}

}  // namespace userbench
