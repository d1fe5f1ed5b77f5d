#include "run/case_loop.hpp"

#include "base/sequences.hpp"
#include "base/text.hpp"
#include "base/units.hpp"
#include "os/console.hpp"
#include "os/process/presence.hpp"
#include "os/process/signals.hpp"
#include "run/harness_trace.hpp"
#include "run/progress.hpp"
#include "run/run_record.hpp"

namespace userbench {
namespace {

std::string headline(const CaseResult& entry) {
  if (entry.status != Status::kOk || entry.metrics.empty())
    return std::string(to_string(entry.status));
  if (const std::optional<double> ms = metric_kind(quantity::kLatency).of(entry))
    return format_duration(*ms) + (entry.processes.front().runs_per_step ? " a run" : " a step");
  const Metric& primary = entry.metrics.front();
  return format_quantity(std::get<double>(primary.value), primary.info.unit);
}

class CaseLoop {
 public:
  CaseLoop(const Plan& plan, Driver& driver, const InstancesFactory& start, Result& result,
           const CaseSink& sink)
      : plan_(plan), driver_(driver), start_(start), result_(result), sink_(sink) {}

  void run_case(const CaseSpec& spec, CaseResult& entry, std::size_t position) {
    const Scope whole_case = record(entry.id);
    PhaseSpans phases;
    std::optional<Progress> progress;
    if (sink_.is_quiet) {
      print_status(printable(fmt::format("Measuring {} ...", entry.id)));
    } else {
      progress.emplace(entry.id, position, plan_.cases.size());
    }
    const CaseDeadline deadline(spec.timeout_s);
    const Outcome outcome = outcome_of([&] {
      if (spec.refusal) throw Unsupported(spec.refusal->text());
      const CaseFiles files = sink_.open(entry.id);
      const CaseRun run{
          .spec = spec,
          .result = entry,
          .files = files,
          .deadline = deadline,
          .observe =
              [&](std::string_view phase, double fraction) {
                deadline.check(Clock::now());
                phases.enter(phase);
                if (progress) progress->update(phase, fraction);
              },
          .start_aside =
              [&](const Launch& launch) { return start_(launch, files.log(), deadline); },
          .note_environment = [&](const Fields& worker) { note_environment(worker, entry); }};
      run_repeats(run);
      driver_.check(run);
    });
    entry.status = outcome.status;
    entry.error = outcome.error;
    if (entry.was_timed()) {
      entry.warnings += driver_.warnings(spec, entry, result_.environment_of(entry));
      entry.metrics = case_metrics(entry, spec.metrics);
    }
    if (progress) progress->finish(headline(entry));
  }

 private:
  /// One failed repeat fails the case, but the others still run and give it figures.
  void run_repeats(const CaseRun& run) {
    constexpr int kMostFailuresInARow = 2;
    std::vector<Outcome> failures;
    for (int repeat = 0, in_a_row = 0; repeat < run.spec.repeats; ++repeat) {
      const Outcome outcome = run_repeat(run);
      if (outcome.status != Status::kFailed) outcome.throw_unless_ok();
      in_a_row = outcome.status == Status::kOk ? 0 : in_a_row + 1;
      if (in_a_row > 0) failures.push_back(outcome);
      if (in_a_row == kMostFailuresInARow) break;
    }
    if (failures.empty()) return;
    failures.front().throw_unless_ok(
        run.spec.repeats > 1 && !run.result.good_processes().empty()
            ? fmt::format("{} of {} repeats failed: ", failures.size(), run.spec.repeats)
            : "");
  }

  Outcome run_repeat(const CaseRun& run) {
    const std::size_t earlier = run.result.processes.size();
    run.observe("starting", 0);
    const Outcome outcome = outcome_of([&] { driver_.measure(run); });
    const std::span<ProcessSamples> own = std::span(run.result.processes).subspan(earlier);
    const bool was_cut_short =
        outcome.status != Status::kOk && has_item(own, "", &ProcessSamples::stop_reason);
    for (ProcessSamples& process : own) {
      if (outcome.status == Status::kOk || !process.stop_reason.empty())
        run.files.save_process(result_, process.pid,
                               process_metrics(run.result, process, run.spec.metrics));
      if (was_cut_short && outcome.status != Status::kInterrupted) process.error = outcome.error;
    }
    return outcome;
  }

  /// The run records its first worker's environment. A case whose worker differs gets its own.
  void note_environment(const Fields& worker, CaseResult& entry) {
    if (!first_worker_) {
      first_worker_ = worker;
      result_.environment.insert(worker.begin(), worker.end());
    }
    if (entry.environment.empty() && worker != first_worker_)
      entry.environment = describe_new_run(plan_.labels);
    if (!entry.environment.empty()) entry.environment.insert(worker.begin(), worker.end());
  }

  const Plan& plan_;
  Driver& driver_;
  const InstancesFactory& start_;
  Result& result_;
  const CaseSink& sink_;
  std::optional<Fields> first_worker_;
};

}  // namespace

std::unique_ptr<Instances> CaseRun::start() const {
  std::unique_ptr<Instances> workers = start_aside(spec.launch());
  const std::vector<Description> descriptions = workers->describe(spec.settings.allocator);
  Fields environment = descriptions.front().environment;
  environment.merge(spec.variable_hashes());
  note_environment(environment);
  for (std::size_t index = 0; index < descriptions.size(); ++index)
    result.processes.push_back(
        {.pid = descriptions[index].pid, .instance = static_cast<int>(index)});
  return workers;
}

void measure_cases(const Plan& plan, Driver& driver, const InstancesFactory& start, Result& result,
                   const CaseSink& sink) {
  announce_measuring();
  CaseLoop loop(plan, driver, start, result, sink);
  const CaseIndex entries(result);
  for (std::size_t index = 0; index < plan.cases.size() && !stop_signal(); ++index) {
    CaseResult& entry = *entries.find(plan.cases[index].id());
    loop.run_case(plan.cases[index], entry, index + 1);
    sink.finished(entry);
  }
}

int run_plan(const Plan& plan, Driver& driver, const InstancesFactory& start) {
  return run_plan(plan, driver, start, conclude_run);
}

int run_plan(const Plan& plan, Driver& driver, const InstancesFactory& start,
             const std::function<int(const Result&, const RunStore&)>& conclude) {
  catch_stop_signals();
  driver.prepare(plan);
  RunRecord record(plan);
  std::optional<HarnessTrace> trace;
  if (plan.traces_harness) trace.emplace(record.store().run_folder());
  measure_cases(plan, driver, start, record.result(),
                {.open = [&](const std::string& id) { return record.store().open_case(id); },
                 .finished =
                     [&](const CaseResult& entry) {
                       record.save_case(entry);
                       if (trace) trace->flush();
                     }});
  record.save();
  const int status = conclude(record.result(), record.store());
  driver.conclude();
  return status;
}

}  // namespace userbench
