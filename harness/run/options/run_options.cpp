#include "run/options/run_options.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "base/shell.hpp"
#include "base/text.hpp"
#include "os/machine/machine.hpp"
#include "protocol/worker.hpp"
#include "run/options/profile_options.hpp"

namespace userbench {
namespace {

constexpr int kMostRepeats = 1000;

MetricChoice default_metrics() { return {.kinds = {"latencies", "throughputs", "cpu_peak_mem"}}; }

MetricChoice read_metrics(const Options& options) {
  std::vector<std::string> known;
  for (const MetricKind& kind : metric_kinds()) known.emplace_back(kind.option);
  MetricChoice choice;
  for (const Value& value : options.all("metrics")) {
    const std::string kind = value.as_choice("metric", known);
    if (std::ranges::count(choice.kinds, kind) == 0) choice.kinds.push_back(kind);
  }
  if (choice.kinds.empty()) choice = default_metrics();
  choice.per_step = options.is_on("output_iter_metrics");
  return choice;
}

WorkerProgram read_worker(const Options& options) {
  WorkerProgram worker{.path = program_folder() / kWorkerName};
  if (const Value* path = options.find("worker")) {
    worker.path = fs::absolute(path->as_path());
    if (!is_executable(worker.path))
      path->fail(fmt::format("'{}' is not an executable file", path->text));
  }
  worker.variables = worker_variables(options);
  return worker;
}

bool matches_any(const std::vector<Value>& patterns, const std::string& id) {
  return std::ranges::any_of(patterns,
                             [&](const Value& pattern) { return matches_glob(pattern.text, id); });
}

}  // namespace

OptionSpecs common_run_options() {
  using enum OptionSpec::Kind;
  using enum OptionSpec::Scope;
  OptionSpecs specs{
      {"config", 'c', kSingle, kCommandLine, "FILE",
       "A suite YAML, here or in configs/; flags override it", "Cases"},
      {"filter", 0, kRepeated, kRun, "GLOB", "Run only the cases whose id matches", "Cases"},
      {"skip", 0, kAccumulated, kRun, "GLOB", "Leave out the cases whose id matches", "Cases"},
      {"dryrun", 0, kSwitch, kRun, "", "Print each case's command; run and write nothing", "Cases"},

      {"nwarmup", 0, kSingle, kCase, "N", "Warm-up steps (default: until step times settle)",
       "Measuring"},
      {"niter", 0, kSingle, kCase, "N", "Timed steps (default: until the median is tight)",
       "Measuring"},
      {"budget", 0, kSingle, kCase, "SECONDS",
       "Time for all of a case's steps, without --niter (default: 10)", "Measuring"},
      {"repeats", 0, kSingle, kCase, "N", "Fresh processes for each case; the first is profiled",
       "Measuring"},
      {"timeout", 0, kSingle, kCase, "SECONDS",
       "Limit for each case (default: 10 minutes without progress)", "Measuring"},
      {"metrics", 0, kList, kCase, "LIST",
       "Of latencies, throughputs, cpu_peak_mem (the default three), p95, p99, load, first_step",
       "Measuring"},
      {"output_iter_metrics", 0, kSwitch, kCase, "", "Also list every step among the flat metrics",
       "Measuring"},

      {"results", 0, kSingle, kRun, "DIR", "Root of the results tree (default: results)", "Results",
       "output"},
      {"output", 'o', kSingle, kRun, "DIR", "The run's folder instead; the summary goes beside it",
       "Results"},
      {"json", 0, kSingle, kRun, "FILE", "Also write the summary there; - is stdout", "Results"},
      {"machine", 0, kSingle, kRun, "NAME", "The machine's name (default: a hardware fingerprint)",
       "Results"},
      {"commit", 0, kSingle, kRun, "SHA", "The commit measured (default: the current repository's)",
       "Results"},
      {"branch", 0, kSingle, kRun, "NAME", "Its branch (default: the current repository's)",
       "Results"},
      {"tag", 0, kAccumulated, kRun, "K=V", "A label to save with the result", "Results"},

      {"worker", 0, kSingle, kRun, "PATH", "Another build of userbench-worker", "Worker"},
      {"env", 0, kAccumulated, kRun, "K=V", "A variable for the worker's environment", "Worker"},
      {"trace_harness", 0, kSwitch, kRun, "",
       "Write a trace of the run itself: each spawn, load and step", "Worker"},
      {"in_process", 0, kSwitch, kRun, "",
       "Run everything in one process, for gdb, perf and sanitizers", "Worker"},
  };
  std::ranges::copy(profile_options(), std::back_inserter(specs));
  std::ranges::copy(view_options(), std::back_inserter(specs));
  return specs;
}

Plan read_run_options(const Options& options, Problems& problems) {
  Plan plan;
  problems.attempt([&] { plan.worker = read_worker(options); });
  problems.attempt([&] { plan.view = read_view(options); });
  if (const auto root = options.text("results")) plan.destination.root = *root;
  plan.destination.run_folder = options.text("output").value_or("");
  problems.attempt([&] { plan.traces_harness = options.is_on("trace_harness"); });
  plan.destination.json = options.text("json").value_or("");
  for (const char* key : {"machine", "commit", "branch"}) {
    if (const auto label = options.text(key)) plan.labels[key] = *label;
  }
  for (const Value& tag : options.all("tag")) {
    problems.attempt([&] {
      auto [key, value] = tag.as_assignment();
      plan.tags[key] = std::move(value);
    });
  }
  return plan;
}

Variables worker_variables(const Options& options) {
  Variables variables;
  for (const Value& assignment : options.all("env")) {
    auto [name, value] = assignment.as_assignment();
    variables[name] = std::move(value);
  }
  return variables;
}

Variables thread_binding_variables(const Variables& given) {
  for (const char* name : {"OMP_PROC_BIND", "OMP_PLACES", "KMP_AFFINITY", "GOMP_CPU_AFFINITY"}) {
    if (given.contains(name)) return {};
  }
  return {{"OMP_PROC_BIND", "close"}, {"OMP_PLACES", "cores"}};
}

PlannedCase read_case_options(const Options& options, Problems& problems) {
  PlannedCase planned;
  problems.attempt(
      [&] { planned.pacing.warmup_steps = options.integer("nwarmup", 0, kMostSteps); });
  problems.attempt([&] { planned.pacing.timed_steps = options.integer("niter", 1, kMostSteps); });
  problems.attempt(
      [&] { planned.repeats = options.integer("repeats", 1, kMostRepeats).value_or(1); });
  problems.attempt([&] { planned.profiling = read_profiling(options); });
  problems.attempt([&] { planned.metrics = read_metrics(options); });
  problems.attempt([&] {
    if (planned.repeats == 1 || !options.is_on("in_process")) return;
    options.find("repeats")->fail(
        "needs fresh processes, which --in-process rules out; drop one of them");
  });
  if (const Value* budget = options.find("budget")) {
    problems.attempt([&] { planned.pacing.budget_s = budget->as_seconds(); });
  }
  if (const Value* timeout = options.find("timeout")) {
    problems.attempt([&] { planned.timeout_s = timeout->as_seconds(); });
  }
  return planned;
}

std::string reproducing_flags(const PlannedCase& planned, const Options& options) {
  std::string flags;
  const auto add = [&](std::string_view flag, const auto& value) {
    flags += fmt::format(" {} {}", flag, shell_quote(fmt::to_string(value)));
  };
  if (planned.pacing.warmup_steps) add("--nwarmup", *planned.pacing.warmup_steps);
  if (planned.pacing.timed_steps) add("--niter", *planned.pacing.timed_steps);
  if (planned.pacing.budget_s != Pacing{}.budget_s) add("--budget", planned.pacing.budget_s);
  if (planned.repeats != 1) add("--repeats", planned.repeats);
  if (planned.timeout_s) add("--timeout", *planned.timeout_s);
  if (planned.metrics.kinds != default_metrics().kinds)
    add("--metrics", join(planned.metrics.kinds, ","));
  if (planned.metrics.per_step) flags += " --output-iter-metrics";
  flags += profiling_flags(planned.profiling);
  if (const Value* worker = options.find("worker")) add("--worker", worker->as_path().string());
  for (const Value& assignment : options.all("env")) {
    const std::string name = assignment.text.substr(0, assignment.text.find('='));
    if (is_tuning_variable(name)) {
      add("--env", assignment.text);
    } else {  // it may be a secret, so it is left for the shell to fill in
      flags += fmt::format(R"sh( --env {0}="$(printenv {0})")sh", shell_quote(name));
    }
  }
  return options.is_on("in_process") ? flags + " --in-process" : flags;
}

void select_cases(std::vector<PlannedCase>& cases, const Options& options) {
  std::vector<std::string> ids;
  std::set<std::string> seen;
  for (const PlannedCase& planned : cases) {
    if (!seen.insert(planned.id).second) {
      throw InputError(
          fmt::format("two cases have the id '{}'; look for a repeated value or model, or for "
                      "subgroups that end up the same",
                      planned.id));
    }
    ids.push_back(planned.id);
  }
  const std::vector<Value> wanted = options.all("filter");
  const std::vector<Value> skipped = options.all("skip");
  std::erase_if(cases, [&](const PlannedCase& planned) {
    return (!wanted.empty() && !matches_any(wanted, planned.id)) ||
           matches_any(skipped, planned.id);
  });
  if (cases.empty()) {
    throw InputError("--filter and --skip leave no case to run; a pattern must match a whole id: " +
                     join(ids, ", "));
  }
}

}  // namespace userbench
