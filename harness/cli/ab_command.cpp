
#include <algorithm>

#include "base/sequences.hpp"
#include "base/shell.hpp"
#include "base/text.hpp"
#include "cli/commands.hpp"
#include "os/console.hpp"
#include "os/machine/machine.hpp"
#include "present/comparison/text.hpp"
#include "run/options/profile_options.hpp"
#include "studies/ab/ab.hpp"
#include "studies/experiment/experiment.hpp"
#include "studies/policy/policy_file.hpp"
#include "userbenchmark/suite.hpp"

namespace userbench::cli {
namespace {

/// Run flags that mean nothing here. They are accepted, since one config serves both commands.
std::vector<std::string> idle_keys() {
  std::vector<std::string> keys{
      "repeats", "output_iter_metrics", "in_process", "trace_harness", "accuracy", "reference"};
  for (const OptionSpecs& specs : {profile_options(), view_options()})
    for (const OptionSpec& spec : specs) keys.push_back(spec.key);
  return keys;
}

/// A side cannot have these options to itself.
constexpr std::array kSharedKeys{"results", "output", "json", "dryrun"};

/// `ab` gives these run options another meaning, or cannot honour them.
constexpr std::array kOwnKeys{"metrics", "budget", "callgrind", "number"};

OptionSpecs ab_options(const Suite& suite) {
  OptionSpecs specs{
      {"suite", 0, kSingle, kCommandLine, "NAME", "The suite whose cases to compare (default: cpu)",
       "Sides"},
      {"control", 0, kSingle, kCommandLine, "FLAGS",
       "Run flags for the control alone, as --control='--threads 1'", "Sides"},
      {"treatment", 0, kSingle, kCommandLine, "FLAGS", "Run flags for the treatment alone",
       "Sides"},
      {"control_label", 0, kSingle, kCommandLine, "NAME", "What to call the control", "Sides"},
      {"treatment_label", 0, kSingle, kCommandLine, "NAME", "What to call the treatment", "Sides"},
      {"require_same_output", 0, kSwitch, kCommandLine, "",
       "Fail a case whose sides compute different outputs", "Verdicts"},
      {"bisect", 0, kSwitch, kCommandLine, "",
       "Exit as 'git bisect run' needs; --threshold is the size sought", "Verdicts"},
  };
  specs += policy_options();
  for (OptionSpec spec : suite.options) {
    if (has_item(kOwnKeys, spec.key)) continue;
    if (has_item(idle_keys(), spec.key)) spec.help.clear();

    if (spec.key == "batch_size") spec.help = "Batch sizes (default: 1 for built-in models)";
    if (spec.key == "nwarmup") spec.help = "Warm-up steps of each process (default: 3)";
    if (spec.key == "niter")
      spec.help = "Timed steps of each process (default: to suit the budget)";
    specs.push_back(std::move(spec));
  }
  specs += {
      {"metrics", 0, kList, kCommandLine, "LIST",
       "Series that count towards the verdict, beside the suite's primary one", "Verdicts"},
      {"budget", 0, kSingle, kCommandLine, "SECONDS", "Time for each case (default: 60)",
       "Measuring"},
      {"total_budget", 0, kSingle, kCommandLine, "SECONDS",
       "Time for all cases, in place of --budget", "Measuring"},
      {"no_pin", 0, kSwitch, kCommandLine, "", "Do not bind compute threads to cores", "Measuring"},
      markdown_option()};
  return specs;
}

Options defaults(bool small_batches) {
  Options options;
  options.add({.key = "budget"}, {fmt::to_string(kDefaultExperimentBudgetS)});
  if (small_batches) options.add({.key = kBuiltinBatchSize}, {"1"});
  return options;
}

/// Returns the line as it is saved and printed, in which a variable that may be a secret has no
/// value.
std::string without_secrets(const std::string& line) {
  std::vector<std::string> words = split_words(line).value_or(std::vector<std::string>{});
  bool follows_env = false;
  for (std::string& word : words) {
    const std::size_t name = word.starts_with("--env=") ? word.find('=') + 1 : 0;
    if ((follows_env || name > 0) && !is_saved_variable(word.substr(name)))
      word = word.substr(0, word.find('=', name)) + "=...";
    follows_env = word == "--env";
    word = shell_quote(word);
  }
  return join(words, " ");
}

Options side_options(const Suite& suite, const Options& shared, const std::string& side) {
  const Value* line = shared.find(side);
  Options own = line == nullptr ? Options{} : parse_flag_line(suite.options, *line);
  for (const char* key : kSharedKeys) {
    if (const Value* value = own.find(key))
      value->fail("is for the whole comparison; move it out of the side");
  }
  return own;
}

/// The kinds that `run --metrics` takes are accepted too, since one config serves both commands.
void add_counted(std::vector<std::string>& counted, const Options& flags) {
  for (const Value& name : flags.all("metrics")) {
    if (has_item(metric_kinds(), lowercase(name.text), &MetricKind::option)) {
      print_warning("{} has no effect on 'ab' with '{}'", name.origin, name.text);
    } else if (!has_item(counted, name.text)) {
      counted.push_back(name.text);
    }
  }
}

/// Refuses what is known to fail before anything is measured.
void require_measurable(const Suite& suite, const AbPlan& plan) {
  const auto is_bundled = [](const AbSide& side) {
    return side.plan.cases.front().engine.worker.empty();
  };
  const std::unique_ptr<Driver> driver = suite.make_driver();
  if (plan.require_same_output && !driver->needs_loading())
    throw InputError("--require-same-output: the cases of '{}' have no outputs; leave it out",
                     suite.name);
  if (!suite.has_one_series || !std::ranges::all_of(plan.sides, is_bundled)) return;
  for (const std::string& name : plan.counted) {
    if (name != driver->primary().name)
      throw InputError("--metrics: unknown series '{}'; in turns, '{}' measures only {}", name,
                       suite.name, driver->primary().name);
  }
}

/// Binds the threads of both sides, unless the user has said how to place those of either.
void bind_threads(AbPlan& plan) {
  const auto is_placed = [](const AbSide& side) {
    return thread_binding_variables(side.plan.cases.front().engine.variables).empty();
  };
  if (std::ranges::any_of(plan.sides, is_placed)) return;
  for (AbSide& side : plan.sides)
    for (CaseSpec& spec : side.plan.cases) spec.layout.binds_threads = true;
}

/// The suite decides which other flags there are, so it is looked for before they are parsed.
Suite chosen_suite(const Words& words) {
  Value name{suites().front().name, "--suite"};
  for (std::size_t index = 0; index < words.size(); ++index) {
    if (words[index].starts_with("--suite="))
      name.text = words[index].substr(words[index].find('=') + 1);
    if (words[index] == "--suite" && index + 1 < words.size()) name.text = words[index + 1];
  }
  Suite suite = find_suite(name, words);
  if (!suite.no_turns_reason.empty()) name.fail(suite.no_turns_reason);
  return suite;
}

AbPlan plan_ab(const Suite& suite, const Options& options) {
  AbPlan plan{.policy = read_policy(options),
              .bisect = options.is_on("bisect"),
              .require_same_output = options.is_on("require_same_output")};
  if (plan.bisect) {  // a policy's thresholds say what matters, not what is being sought
    plan.policy.thresholds.clear();
    if (options.find("threshold") == nullptr) plan.policy.threshold.reset();
  }
  if (const Value* total = options.find("total_budget")) {
    if (options.find("budget") != nullptr)
      total->fail("takes the place of --budget; give one of them");
    plan.total_budget_s = total->as_seconds();
  }
  add_counted(plan.counted, options);
  bool batches_were_lowered = false;
  for (const std::size_t side : kSides) {
    const std::string name = kSideNames.at(side);
    const Options own = side_options(suite, options, name);
    add_counted(plan.counted, own);
    Options flags = options.overridden_by(own);

    flags.remove("metrics");
    for (const std::string& key : idle_keys()) {
      const Value* value = flags.find(key);
      if (value != nullptr && (side == kControl || options.find(key) == nullptr))
        print_warning(value->origin + " has no effect on 'ab'");
    }
    plan.sides.at(side) = {options.text(name + "_label").value_or(""),
                           without_secrets(options.text(name).value_or("")),
                           suite.plan(flags, defaults(true)).plan};
    batches_were_lowered =
        batches_were_lowered || !std::ranges::equal(plan.sides.at(side).plan.cases,
                                                    suite.plan(flags, defaults(false)).plan.cases,
                                                    {}, &CaseSpec::settings, &CaseSpec::settings);
  }
  if (batches_were_lowered)
    plan.notes.emplace_back(
        "Built-in models run at batch 1, for more pairs in the time; -b sets another.");
  require_measurable(suite, plan);
  if (!options.is_on("no_pin")) bind_threads(plan);
  return plan;
}

void print_dry_run(const AbPlan& plan) {
  for (const CasePairing& cases : pair_cases(plan)) {
    for (const std::size_t side : kSides) {
      const CaseSpec* spec = cases.at(side);
      if (spec != nullptr)
        print_result(
            fmt::format("{}  # {}, {}\n", spec->command(), spec->id(), kSideNames.at(side)));
    }
  }
}

int compare_live(const Suite& suite, const Options& options) {
  const AbPlan plan = plan_ab(suite, options);
  if (options.is_on("dryrun")) {
    print_dry_run(plan);
    return kExitOk;
  }
  check_destinations(options);
  for (const AbSide& side : plan.sides) side.plan.require_engines();
  return run_ab(plan, *suite.make_driver(), [&](const Comparison& result) {
    return route_markdown(options, render_comparison(result), render_comparison_markdown(result));
  });
}

}  // namespace

int ab_command(const Words& words) {
  // To git bisect, the usual status for bad input would mark the commit as bad. A wrong flag is
  // wrong at every commit and must end the bisection; a wrong file may be this commit's alone.
  int status_on_error = kExitAbortBisection;
  try {
    const Suite suite = chosen_suite(words);
    const std::optional<Flags> flags = parse_command(
        {"ab [run flags] --control='FLAGS' --treatment='FLAGS'",
         "Measure two variants in turns, and say whether and why they differ.", ab_options(suite)},
        words);
    if (!flags) return kExitOk;
    for (const char* side : kSideNames) side_options(suite, flags->options, side);
    status_on_error = kExitSkipCommit;
    return compare_live(suite, flags->options);
  } catch (const std::exception& error) {
    const int status = report_error(error);
    return has_item(words, "--bisect") ? status_on_error : status;
  }
}

}  // namespace userbench::cli
