#include "userbenchmark/microbenchmark/driver.hpp"

#include "base/json.hpp"
#include "library/timer/samples.hpp"
#include "library/timer/time_unit.hpp"
#include "os/console.hpp"
#include "results/other_tools/google_benchmark.hpp"
#include "run/steps/warnings.hpp"

namespace userbench {
namespace {

bool is_counted(const CaseSpec& spec) { return spec.method->tool == Method::Tool::kCallgrind; }

}  // namespace

void MicrobenchmarkDriver::prepare(const Plan& plan) {
  resumes_ = !plan.resumes.empty();
  if (std::ranges::any_of(plan.cases, is_counted)) require_valgrind();
  if (!plan.cases.empty() && !plan.cases.front().method->out.empty())
    check_json_destination(plan.cases.front().method->out, "--benchmark_out");
}

void MicrobenchmarkDriver::measure(const CaseRun& run) {
  if (run.result.processes.empty()) {
    counts_.reset();
    native_parts_.clear();
  }
  if (!report_)
    report_.emplace(run.files.folder().parent_path() / kNativeReportName, run.spec.method->out,
                    resumes_);
  run.observe("measuring", 0);
  is_counted(run.spec) ? count(run) : time(run);
}

void MicrobenchmarkDriver::time(const CaseRun& run) {
  const std::unique_ptr<Instances> workers = run.start();
  Method method = *run.spec.method;
  method.name = run.result.id;
  Measured measured = workers->at(0).measure(run.spec.load_request(), method);
  run.result.parameters = measured.parameters;
  ProcessSamples& process = run.result.processes.back();
  process = {.pid = process.pid,
             .steps_ms = std::move(measured.steps_ms),

             .runs_per_step = measured.runs_per_step,
             .flops = measured.flops,
             .bytes = measured.bytes};
  if (!measured.native.empty()) native_parts_.push_back(std::move(measured.native));
  workers->quit();
  // This comes last, so that a worker which crashes as it ends gives no metrics.
  process.stop_reason = "budget";
}

void MicrobenchmarkDriver::count(const CaseRun& run) {
  const CaseSpec& spec = run.spec;
  const CountRequest request{.task = dump_line(spec.load_request()),
                             .number = spec.method->number,
                             .threads = static_cast<int>(*spec.settings.threads)};
  if (!counter_ || !counter_->is_ready())
    counter_.emplace(std::vector<std::string>{spec.engine.program(), "--count"},
                     spec.engine.variables);
  ProcessSamples& process = run.result.processes.emplace_back();
  const Clock::time_point asked_at = Clock::now();
  Counted counted;
  const Outcome outcome = outcome_of([&] {
    counted = counter_->count(request, [&] {
      run.deadline.check(asked_at);
      return run.deadline.limit(asked_at);
    });
  });
  write_all(open_for_append(run.files.log()).get(), counter_->take_output());
  outcome.throw_unless_ok();
  run.note_environment(counted.environment);
  process = samples_of(counted.repeats.front());
  process.pid = counted.pid;
  if (!counts_) counts_ = std::move(counted.repeats.front());
}

void MicrobenchmarkDriver::check(const CaseRun& run) {
  if (counts_) write_file(run.files.folder() / "callgrind.out", counts_->callgrind_out);
  for (const std::string& part : native_parts_) report_->add(part);
}

std::vector<std::string> MicrobenchmarkDriver::warnings(const CaseSpec& spec,
                                                        const CaseResult& result,
                                                        const Fields& environment) const {
  if (is_counted(spec)) return {};
  const Measurement blocks = measurement_of(result);
  return blocks.median() < kShortestResolved ? blocks.warnings()
                                             : find_warnings(spec, result, environment);
}

void MicrobenchmarkDriver::conclude() {
  if (!report_ || report_->is_empty()) return;
  report_->save();
  print_note("Google Benchmark's JSON: " + report_->file().string());
}

Turn MicrobenchmarkDriver::take_turn(Instances& workers, const CaseSpec& spec, int count) {
  constexpr double kUnitS = 0.02;
  Measured measured = workers.at(0).measure(spec.load_request(), {.budget_s = count * kUnitS});
  return {.series = {latency_series(std::move(measured.steps_ms))}};
}

}  // namespace userbench
