#include "run/options/run_options.hpp"

#include "base/sequences.hpp"
#include "base/text.hpp"
#include "protocol/worker.hpp"
#include "run/options/device_options.hpp"
#include "run/options/profile_options.hpp"

namespace userbench {
namespace {

constexpr int kMostRepeats = 1000;

MetricChoice read_metrics(const Options& options) {
  std::vector<std::string> known;
  for (const MetricKind& kind : metric_kinds())
    if (!kind.option.empty()) known.emplace_back(kind.option);
  MetricChoice choice{.kinds = {}};
  for (const Value& value : options.all("metrics")) {
    const std::string kind = value.as_choice("metric", known);
    if (!has_item(choice.kinds, kind)) choice.kinds.push_back(kind);
  }
  if (choice.kinds.empty()) choice = MetricChoice();
  choice.per_step = options.is_on("output_iter_metrics");
  return choice;
}

bool matches_any(const std::vector<Value>& patterns, const std::string& id) {
  return std::ranges::any_of(patterns,
                             [&](const Value& pattern) { return matches_glob(pattern.text, id); });
}

}  // namespace

OptionSpecs common_run_options() {
  OptionSpecs specs{
      {"config", 'c', kSingle, kCommandLine | kForSuites | kNamesProgram, "FILE",
       "Read settings from this suite YAML, found in the current folder or in configs/; flags "
       "override its settings",
       "Cases"},
      {"filter", 0, kRepeated, kRun | kForSuites, "GLOB",
       "Run only the cases whose id matches this pattern", "Cases"},
      {"skip", 0, kAccumulated, kRun | kForSuites, "GLOB",
       "Leave out the cases whose id matches this pattern", "Cases"},
      {"dryrun", 0, kSwitch, kRun | kForOutput, "",
       "Print the command for each case, without running or writing anything", "Cases"},

      {"nwarmup", 0, kSingle, kForPacing | kForSteps, "N",
       "Run this many warm-up steps before timing (default: until step times settle)", "Measuring"},
      {"niter", 0, kSingle, kForPacing | kForSteps, "N",
       "Time this many steps (default: until the median is known to within 1%, or --budget runs "
       "out)",
       "Measuring"},
      {"budget", 0, kSingle, kForPacing | kForSteps, "SECONDS",
       "Spend up to this many seconds on each case's steps, unless --niter is given (default: 10)",
       "Measuring"},
      {"repeats", 0, kSingle, kForPlainRuns, "N",
       "Measure each case in this many fresh workers; only the first worker is profiled",
       "Measuring"},
      {"timeout", 0, kSingle, kForPacing, "SECONDS",
       "Stop a case that takes longer than this many seconds (default: after 10 minutes without "
       "progress)",
       "Measuring"},
      {"metrics", 0, kList, kForPlainRuns | kForSteps, "LIST",
       "Report these metrics: latencies, throughputs, cpu_peak_mem, sustained, p95, p99, load, "
       "first_step or compile (default: the first four)",
       "Measuring"},
      {"output_iter_metrics", 0, kSwitch, kForPlainRuns | kForSteps, "",
       "Also list each step's measurement among the summary's metrics", "Measuring"},

      {"results", 0, kSingle, kRun | kForOutput, "DIR",
       "Save results in a tree under this folder (default: results)", "Results", "output"},
      {"output", 'o', kSingle, kRun | kForOutput, "DIR",
       "Write this run's files to DIR, and its summary next to DIR", "Results"},
      {"json", 0, kSingle, kRun | kForOutput, "FILE",
       "Also write the run's summary as JSON to this file, or to stdout for -", "Results"},
      {"machine", 0, kSingle, kRun, "NAME",
       "Record this as the machine's name in the result (default: a fingerprint of the hardware)",
       "Results"},
      {"commit", 0, kSingle, kRun, "SHA",
       "Record this as the commit that was measured (default: the current repository's commit)",
       "Results"},
      {"branch", 0, kSingle, kRun, "NAME",
       "Record this as the branch that was measured (default: the current repository's branch)",
       "Results"},
      {"tag", 0, kAccumulated, kRun, "K=V",
       "Save this key and value with the result, as a label to filter by later", "Results"},

      {"worker", 0, kSingle, kRun | kNamesProgram | kNamesFile, "PATH",
       "Use this build of userbench-worker, the program that runs the cases", "Worker"},
      {"env", 0, kAccumulated, kRun | kNamesProgram, "K=V",
       "Set this environment variable in the worker, the process that runs a case", "Worker"},
      {"trace_harness", 0, kSwitch, kRun | kForPlainRuns | kForSteps, "",
       "Write a trace of userbench's own work, showing each worker's start, model load and steps",
       "Worker"},
      {"in_process", 0, kSwitch, kRun | kForPlainRuns | kForSuites, "",
       "Run the cases inside one process instead of separate workers, for use with gdb, perf and "
       "sanitizers",
       "Worker"},
  };
  OptionSpecs profiling = profile_options();
  for (OptionSpec& spec : profiling += view_options())
    spec.roles = spec.roles | kForPlainRuns | kForSteps;
  return specs += profiling;
}

OptionSpecs basic_run_options() {
  return with_helps(specs_without(common_run_options(), kForSteps),
                    {{"repeats", "Measure each case in this many fresh workers"}});
}

Plan read_run_options(const Options& options, Problems& problems) {
  Plan plan;

  problems.attempt([&] { plan.view = read_view(options); });
  if (const auto root = options.text("results")) plan.destination.root = *root;
  plan.destination.run_folder = options.text("output").value_or("");
  problems.attempt([&] { plan.traces_harness = options.is_on("trace_harness"); });
  plan.destination.json = options.text("json").value_or("");
  for (const char* key : {"machine", "commit", "branch"})
    if (const auto label = options.text(key)) plan.labels[key] = *label;
  for (const Value& tag : options.all("tag")) {
    problems.attempt([&] {
      auto [key, value] = tag.as_assignment();
      plan.tags[key] = std::move(value);
    });
  }
  return plan;
}

OptionSpec python_option() {
  return {.key = "python",
          .roles = kNamesProgram | kNamesFile,
          .value_name = "PATH",
          .help =
              "Run Python models with this interpreter (default: the one beside userbench, then "
              "the active environment's, then python3)",
          .group = "Worker"};
}

Engine read_engine(const Options& options) {
  Engine engine;
  if (const Value* path = options.find("worker")) {
    engine.worker = path->as_path();
    if (!is_executable(engine.program())) path->fail("'{}' is not an executable file", path->text);
  }
  if (const Value* name = options.find("engine")) {
    engine.named =
        parse_enum<Engine::Kind>(name->as_choice("engine", {"libtorch", "python", "onnxruntime"}));
  }
  if (const Value* path = options.find("python"))
    engine.python =
        path->text.find('/') == std::string::npos ? path->text : path->as_path().string();
  for (const Value& assignment : options.all("env")) {
    auto [name, value] = assignment.as_assignment();
    engine.variables[name] = std::move(value);
  }
  return engine;
}

CaseSpec read_case_options(const Options& options, Problems& problems) {
  CaseSpec spec;
  problems.attempt([&] { spec.engine = read_engine(options); });
  problems.attempt([&] { read_device(spec, options); });
  if (const Value* timeout = options.find("timeout"))
    problems.attempt([&] { spec.timeout_s = timeout->as_seconds(); });
  spec.engine.patience_s = spec.timeout_s.value_or(spec.engine.patience_s);
  problems.attempt([&] { spec.pacing.warmup_steps = options.integer("nwarmup", 0, kMostSteps); });
  problems.attempt([&] { spec.pacing.timed_steps = options.integer("niter", 1, kMostSteps); });
  problems.attempt([&] { spec.repeats = options.integer("repeats", 1, kMostRepeats).value_or(1); });
  problems.attempt([&] {
    spec.profiling = read_profiling(options);
    require_recordable(spec.profiling, spec.engine);
  });
  problems.attempt([&] { spec.metrics = read_metrics(options); });
  problems.attempt([&] {
    spec.in_process = options.is_on("in_process");
    if (spec.repeats == 1 || !spec.in_process) return;
    options.find("repeats")->fail(
        "needs fresh processes, which --in-process rules out; drop one of them");
  });
  if (const Value* budget = options.find("budget"))
    problems.attempt([&] { spec.pacing.budget_s = budget->as_seconds(); });
  return spec;
}

void select_cases(std::vector<CaseSpec>& cases, const Options& options) {
  std::vector<std::string> ids;
  std::set<std::string> seen;
  for (const CaseSpec& spec : cases) {
    if (!seen.insert(ids.emplace_back(spec.id())).second) {
      throw InputError(
          "two cases have the id '{}'; look for a repeated value or model, or for subgroups that "
          "end up the same",
          spec.id());
    }
  }
  const std::vector<Value> wanted = options.all("filter");
  const std::vector<Value> skipped = options.all("skip");
  std::erase_if(cases, [&](const CaseSpec& spec) {
    return (!wanted.empty() && !matches_any(wanted, spec.id())) || matches_any(skipped, spec.id());
  });
  if (cases.empty()) {
    throw InputError("--filter and --skip leave no case to run; a pattern must match a whole id: " +
                     join(ids, ", "));
  }
}

}  // namespace userbench
