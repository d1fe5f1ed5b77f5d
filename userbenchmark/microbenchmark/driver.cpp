#include "userbenchmark/microbenchmark/driver.hpp"

#include <algorithm>

#include "library/timer/samples.hpp"
#include "library/timer/time_unit.hpp"
#include "protocol/messages.hpp"
#include "results/microbenchmarks.hpp"
#include "run/steps/warnings.hpp"

namespace userbench {
namespace {

bool is_counted(const PlannedCase& planned) {
  return planned.method->tool == Method::Tool::kCallgrind;
}

std::vector<std::string> timing_warnings(const PlannedCase& planned, const CaseResult& entry,
                                         const Fields& environment) {
  const Measurement blocks = measurement_of(entry);
  return blocks.median() < kShortestResolved ? blocks.warnings()
                                             : find_warnings(planned, entry, environment);
}

}  // namespace

CaseRunner::CaseRunner(const Plan& plan, InstancesFactory start)
    : worker_(plan.worker), start_(std::move(start)) {
  if (std::ranges::any_of(plan.cases, is_counted)) require_valgrind();
}

ToolOutput CaseRunner::run(const PlannedCase& planned, const fs::path& log, Result& result) {
  CaseResult& entry = *std::ranges::find(result.cases, planned.id, &CaseResult::id);
  ToolOutput output;
  const Outcome outcome = outcome_of([&] {
    is_counted(planned) ? count(planned, log, entry, output) : time(planned, log, entry, output);
  });
  entry.status = outcome.status;
  entry.error = outcome.error;
  // A case that is resumed has an environment of its own.
  (entry.environment.empty() ? result.environment : entry.environment)
      .insert(worker_environment_.begin(), worker_environment_.end());
  if (entry.status != Status::kOk) return {};
  if (!is_counted(planned))
    entry.warnings = timing_warnings(planned, entry, result.environment_of(entry));
  std::ranges::move(microbenchmark_metrics(entry, entry.id + '_'),
                    std::back_inserter(result.metrics));
  return output;
}

void CaseRunner::time(const PlannedCase& planned, const fs::path& log, CaseResult& entry,
                      ToolOutput& output) {
  const CaseDeadline deadline(planned.timeout_s);
  for (int repeat = 0; repeat < planned.repeats; ++repeat) {
    const std::unique_ptr<Instances> instances = start_(planned.launch, log, deadline);
    Worker& worker = instances->at(0);
    const Description description = worker.describe();
    worker_environment_ = description.environment;
    Measured measured = worker.measure(planned.load, *planned.method);
    entry.parameters = measured.parameters;
    entry.processes.push_back({.pid = description.pid,
                               .steps_ms = std::move(measured.steps_ms),
                               .stop_reason = "budget",
                               .runs_per_step = measured.runs_per_step,
                               .flops = measured.flops,
                               .bytes = measured.bytes});
    if (!measured.native.empty()) output.native.push_back(std::move(measured.native));
    worker.quit();
  }
}

void CaseRunner::count(const PlannedCase& planned, const fs::path& log, CaseResult& entry,
                       ToolOutput& output) {
  const CaseDeadline deadline(planned.timeout_s);
  const CountRequest request{
      .task = dump_line(planned.load),
      .number = planned.method->number,
      .threads = static_cast<int>(*field<std::int64_t>(planned.load.settings, "threads"))};
  if (!counter_ || !counter_->is_ready())
    counter_.emplace(std::vector<std::string>{worker_.path, "--count"}, worker_.variables);
  const Descriptor log_file = open_for_append(log);
  for (int repeat = 0; repeat < planned.repeats; ++repeat) {
    const Clock::time_point asked_at = Clock::now();
    Counted counted;
    const Outcome outcome = outcome_of([&] {
      counted = counter_->count(request, [&] {
        deadline.check(asked_at);
        return deadline.limit(asked_at);
      });
    });
    write_all(log_file.get(), counter_->take_output());
    if (outcome.status != Status::kOk) throw CaseStop(outcome.status, outcome.error);
    worker_environment_ = counted.environment;
    entry.processes.emplace_back(samples_of(counted.repeats.front())).pid = counted.pid;
    if (repeat == 0) output.counts = std::move(counted.repeats.front());
  }
}

}  // namespace userbench
