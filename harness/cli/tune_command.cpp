#include "base/sequences.hpp"
#include "base/text.hpp"
#include "cli/commands.hpp"
#include "os/console.hpp"
#include "results/documents.hpp"
#include "studies/experiment/rules.hpp"
#include "studies/revisions/command_workspaces.hpp"
#include "studies/tune/saved_config.hpp"
#include "studies/tune/space.hpp"
#include "studies/tune/tune.hpp"
#include "userbenchmark/suite.hpp"

namespace userbench::cli {
namespace {

constexpr double kTuneBudgetS = 300;

/// The run flags that say what to tune, or where the result goes.
OptionSpecs case_options(const Suite& suite) {
  return with_helps(
      specs_without(suite.options, kForPacing | kForPlainRuns),
      {{"model",
        "Measure this model: a built-in one, a Python one such as net.py:make, a model YAML or "
        "an exported file"},
       {"dryrun", "Print the settings that would be tried, without running or writing anything"}});
}

OptionSpecs tune_options(const Suite& suite) {
  OptionSpecs specs{
      {"objective", 0, kSingle, kCommandLine, "NAME",
       "Tune for the lowest latency or for the highest throughput (default: latency)", "Tuning"},
      {"budget", 0, kSingle, kCommandLine, "SECONDS",
       "Spend up to this many seconds on the whole search (default: 300)", "Tuning"},
      {"allow_precision", 0, kSwitch, kCommandLine, "",
       "Also try bf16 and int8, keeping the least accurate layers in fp32 if that is needed to "
       "stay within --tolerance",
       "Tuning"},
      {"tolerance", 0, kSingle, kCommandLine, "SHARE",
       "Allow an output error up to this fraction of the largest output value (default: 0.001, "
       "0.005 on a GPU, or "
       "0.1 in a lower precision)",
       "Tuning"},
      {"save", 0, kSingle, kCommandLine, "FILE",
       "Save the best settings to this file, as a config for 'run cpu -c'", "Tuning"},
  };
  specs += case_options(suite);
  return specs;
}

TunePlan plan_tune(const Suite& suite, const Options& options) {
  // The case gets none of tune's own options, since --budget means something else to a case.
  const Suite::Planned given = suite.plan(options.only(case_options(suite)));
  if (const std::vector<CaseSpec>& cases = given.plan.cases; cases.size() > 1) {
    throw InputError(
        "'tune' takes one case, and these flags give {} ({}, {}...); name one model with --model, "
        "and give each setting one value",
        cases.size(), cases[0].id(), cases[1].id());
  }
  const Value* objective = options.find("objective");
  // Members are set one by one. If an initializer list threw here, GCC 15 would destroy the member
  // that it leaves out twice.
  TunePlan plan;
  plan.run = given.plan;
  plan.objective = quantity::kLatency;
  if (objective != nullptr)
    plan.objective = objective->as_choice("objective", {"latency", "throughput"});
  plan.budget_s = Budget::of(options, kTuneBudgetS).seconds;
  plan.extension_s = Budget::of(options, kDefaultExperimentBudgetS).extension_s;
  plan.config = options.text("save").value_or("");
  TuningSpace& space = plan.space;
  space.baseline = given.plan.cases.front();
  space.baseline.layout.binds_threads = true;
  const bool may_have_copies =
      plan.objective == quantity::kThroughput && !space.baseline.is_command();
  space.knobs = knobs_for(
      space.baseline, given.options,
      {.lower_precision = options.is_on("allow_precision"), .several_instances = may_have_copies});
  if (const Value* tolerance = options.find("tolerance"))
    space.tolerance = tolerance->as_fraction();
  return plan;
}

void print_dry_run(const TunePlan& plan) {
  Tuning tuning = pending_tuning(plan);
  for (const Knob& knob : plan.space.knobs)
    for (const Choice& choice : knob.choices) tuning.untried.push_back(choice.flags);
  print_result(plan.run.destination.json_to_stdout()
                   ? versioned_document(tuning)
                   : fmt::format("{}\n  {}\n", tuning.command, join(tuning.untried, "\n  ")));
}

}  // namespace

int tune_command(const Words& words) {
  const Suite suite = has_item(words, "--") ? suite_named("command") : suites().front();
  const std::optional<Flags> flags =
      parse_command({"tune --model MODEL [flags]",
                     "Search for the fastest settings that keep a model's outputs right. Any "
                     "setting that you give stays fixed. In place of a model, give a script as "
                     "'-- COMMAND...'.",
                     tune_options(suite)},
                    words);
  if (!flags) return kExitOk;
  TunePlan plan = plan_tune(suite, flags->options);
  if (flags->options.is_on("dryrun")) {
    print_dry_run(plan);
    return kExitOk;
  }
  if (!plan.config.empty()) check_config_destination(plan.config);
  plan.run.require_engines();
  give_commands_workspaces({&plan.space.baseline, 1}, plan.run.destination.root);
  return run_tune(plan);
}

}  // namespace userbench::cli
