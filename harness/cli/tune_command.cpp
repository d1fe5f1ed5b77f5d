#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "analysis/compare/policy.hpp"
#include "base/text.hpp"
#include "cli/commands.hpp"
#include "os/console.hpp"
#include "run/steps/outputs.hpp"
#include "run/workers/remote_worker.hpp"
#include "studies/ab/ab.hpp"
#include "studies/tune/document.hpp"
#include "studies/tune/knobs.hpp"
#include "studies/tune/saved_config.hpp"
#include "studies/tune/tune.hpp"
#include "userbenchmark/suite.hpp"

namespace userbench::cli {
namespace {

constexpr double kTuneBudgetS = 180;

/// The run flags that say what to tune, or where the result goes.
OptionSpecs case_options(const Suite& suite) {
  constexpr std::array<std::string_view, 5> kGroups{"Cases", "Variants", "CPU and memory",
                                                    "Results", "Worker"};
  constexpr std::array<std::string_view, 2> kIdleKeys{"trace_harness", "in_process"};
  OptionSpecs specs = suite.options();
  std::erase_if(specs, [&](const OptionSpec& spec) {
    return std::ranges::count(kGroups, spec.group) == 0 ||
           std::ranges::count(kIdleKeys, spec.key) > 0;
  });
  for (OptionSpec& spec : specs) {
    if (spec.key == "model") spec.help = "A built-in model, a model YAML or an exported file";
    if (spec.key == "dryrun") spec.help = "Print the settings to try; run and write nothing";
  }
  return specs;
}

OptionSpecs tune_options(const Suite& suite) {
  using enum OptionSpec::Kind;
  using enum OptionSpec::Scope;
  OptionSpecs specs{
      {"objective", 0, kSingle, kCommandLine, "NAME", "latency (the default) or throughput",
       "Tuning"},
      {"budget", 0, kSingle, kCommandLine, "SECONDS", "Time for all of it (default: 180)",
       "Tuning"},
      {"allow_precision", 0, kSwitch, kCommandLine, "", "Also try bfloat16", "Tuning"},
      {"tolerance", 0, kSingle, kCommandLine, "SHARE",
       "Of the largest stock output, that another may be off by (default: 0.001; 0.1 in bfloat16)",
       "Tuning"},
      {"save", 0, kSingle, kCommandLine, "FILE", "Write the result as a config for 'run cpu -c'",
       "Tuning"},
  };
  std::ranges::copy(case_options(suite), std::back_inserter(specs));
  return specs;
}

std::optional<double> read_tolerance(const Options& options) {
  const Value* value = options.find("tolerance");
  if (value == nullptr) return std::nullopt;
  return read_fraction(*value);
}

TunePlan plan_tune(const Suite& suite, const Options& options) {
  // Without tune's own, whose --budget is not the case's.
  const Options given =
      parse_flags(suite.options(), flag_words(case_options(suite), options)).options;
  const Suite::Planned stock = suite.plan(given);
  if (const std::vector<PlannedCase>& cases = stock.plan.cases; cases.size() > 1) {
    throw InputError(fmt::format(
        "'tune' takes one case, and these flags give {} ({}, {}...); name one model with --model, "
        "and give each setting one value",
        cases.size(), cases[0].id, cases[1].id));
  }
  const Value* objective = options.find("objective");
  const Value* budget = options.find("budget");
  TunePlan plan{.stock = stock.plan,
                .objective = objective == nullptr
                                 ? "latency"
                                 : objective->as_choice("objective", {"latency", "throughput"}),
                .budget_s = budget == nullptr ? kTuneBudgetS : budget->as_seconds(),
                .config = options.text("save").value_or(""),
                .run_options = suite.options()};
  const bool pools = plan.objective == "throughput";
  plan.space.knobs = cpu::knobs_for(
      stock.plan.cases.front(), stock.options,
      {.lower_precision = options.is_on("allow_precision"), .several_instances = pools});
  plan.space.plan = [&suite, given, pools,
                     tolerance = read_tolerance(options)](const std::string& flags) {
    Plan own = suite.plan(given.overridden_by(parse_flag_line(suite.options(), {flags}))).plan;
    pin_threads({&own.worker, &own.worker});
    const bool is_exact =
        field<std::string>(own.cases.front().load.settings, "precision") == "fp32";
    return Candidate{{own.worker, own.cases.front(), pools},
                     tolerance.value_or(is_exact ? kFloat32Tolerance : kReducedTolerance)};
  };
  return plan;
}

void print_dry_run(const TunePlan& plan) {
  Tuning tuning = pending_tuning(plan);
  for (const Knob& knob : plan.space.knobs) {
    for (const Choice& choice : knob.choices) tuning.untried.push_back(choice.flags);
  }
  print_result(plan.stock.destination.json_to_stdout()
                   ? tuning_document(tuning)
                   : fmt::format("{}\n  {}\n", tuning.command, join(tuning.untried, "\n  ")));
}

}  // namespace

int tune_command(const Words& words) {
  const Suite& suite = suites().front();
  const std::optional<Flags> flags = parse_command(
      {"tune --model MODEL [flags]",
       "Search for the fastest settings that keep a model's outputs. Those you give stay fixed.",
       tune_options(suite)},
      words);
  if (!flags) return kExitOk;
  const TunePlan plan = plan_tune(suite, flags->options);
  if (flags->options.is_on("dryrun")) {
    print_dry_run(plan);
    return kExitOk;
  }
  if (!plan.config.empty()) check_config_destination(plan.config);
  require_worker(plan.stock.worker);
  return run_tune(plan);
}

}  // namespace userbench::cli
