#include "analysis/findings/breakdown.hpp"
#include "analysis/findings/findings.hpp"
#include "base/sequences.hpp"
#include "base/text.hpp"
#include "cli/commands.hpp"
#include "os/console.hpp"
#include "os/files/destinations.hpp"
#include "os/process/presence.hpp"
#include "os/process/signals.hpp"
#include "present/explanation/text.hpp"
#include "results/documents.hpp"
#include "results/tree/reading.hpp"
#include "run/case_loop.hpp"
#include "run/options/device_options.hpp"
#include "run/options/profile_options.hpp"
#include "run/run_record.hpp"
#include "run/trust.hpp"
#include "run/workers/remote_instances.hpp"
#include "studies/experiment/saved_command.hpp"
#include "studies/explain/trials.hpp"
#include "studies/revisions/command_workspaces.hpp"

namespace userbench::cli {
namespace {

constexpr double kTrialBudgetS = 45;

OptionSpecs explain_options() {
  return {{.key = "try",
           .kind = kSwitch,
           .help = "Apply each likely fix from outside, check that the losses or outputs still "
                   "hold, and print the lines that give the best speed-up"},
          {.key = "budget",
           .value_name = "SECONDS",
           .help = "Let --try spend this many seconds on a case, beside a first pair of processes "
                   "for each fix (default: 45, or up to 135 while a gain is likely but undecided)"},
          {.key = "filter",
           .value_name = "GLOB",
           .help = "Explain only the cases whose id matches this pattern"},
          unfold_option(),
          latest_option(),
          json_option()};
}

/// Returns the flags of `run` with which `explain` makes a profile of its own.
OptionSpecs profiling_options(const Suite& suite) {
  OptionSpecs specs = specs_without(suite.options, explain_options());
  std::erase_if(specs, [](const OptionSpec& spec) {
    return spec.key == "dryrun" || spec.key == "in_process";
  });
  return specs;
}

std::vector<ObservedCase> chosen_cases(const fs::path& file, const Options& options) {
  std::vector<ObservedCase> cases = read_observations(file);
  for (ObservedCase& each : cases) each.seen.blocks = read_blocks(options);
  const Value* filter = options.find("filter");
  if (filter == nullptr) return cases;
  const std::string example = cases.front().seen.id;
  std::erase_if(cases, [&](auto& each) { return !matches_glob(filter->text, each.seen.id); });
  if (cases.empty()) filter->fail("matches no case; it must match a whole id, such as {}", example);
  return cases;
}

void try_fixes(const std::vector<ObservedCase>& cases, Explanation& explanation, Budget budget,
               const Options& options) {
  const Options programs = options.only(program_options());
  // What a result may not start is refused before anything is measured.
  for (const ObservedCase& each : cases) read_saved_command(each.command, programs);
  const auto findings = findings_by_case(explanation);
  const auto has_fixes = [&](std::size_t index) {
    return !fixes_to_try(cases[index].seen, findings[index]).empty();
  };
  auto to_try = std::views::iota(std::size_t{0}, cases.size()) | std::views::filter(has_fixes);
  if (to_try.empty()) {
    print_note("Every fix that userbench can apply is already so, or does not suit this case.");
    return;
  }
  catch_stop_signals();
  announce_measuring();
  const auto document = [&](auto&&...) { return versioned_document(explanation); };
  RunStore store({.root = results_root(options)}, {.suite = "explain", .prefix = "explanation"},
                 document);
  for (const std::size_t index : to_try) {
    if (stop_signal()) break;
    Trials(cases[index], programs, store, budget)
        .run(findings[index], explanation.cases[index], [&] { store.save(document()); });
  }
  print_note("Explanation: " + store.summary_path().string());
}

int explain_file(const fs::path& file, const std::string& name, const Options& options) {
  const Budget budget = Budget::of(options, kTrialBudgetS);
  const std::vector<ObservedCase> cases = chosen_cases(file, options);
  Explanation explanation;
  for (const ObservedCase& each : cases) {
    explanation.findings += find_faults(each.seen);
    explanation.cases.push_back(break_down(each.seen));
  }
  if (options.is_on("try") && cases.front().command.text.empty()) {
    throw InputError(
        "--try: {} does not say how to run its model; profile that with 'userbench run cpu --model "
        "MODEL --profile', and then use 'explain latest --try'",
        name);
  }
  if (options.is_on("try")) try_fixes(cases, explanation, budget, options);
  emit(options, render_explanation(explanation), versioned_document(explanation));
  const std::optional<int> signal = stop_signal();
  return signal ? kExitSignalBase + *signal : kExitOk;
}

int profile_and_explain(const Suite& suite, const Options& options) {
  check_destinations(options);
  std::ignore = Budget::of(options, kTrialBudgetS);
  Options given = options.only(profiling_options(suite));
  const Options defaults =
      parse_flag_line(suite.options, {"--profile --profile-shapes --profile-flops --budget 3"});
  if (const Value* root = options.find("results")) given.add(latest_option(), *root);
  Plan plan = suite.plan(given, defaults).plan;
  name_after_device(plan);
  plan.require_engines();
  give_commands_workspaces(plan.cases, plan.destination.root);
  fs::path summary;
  const int status = run_plan(plan, *suite.make_driver(), start_remote,
                              [&](const Result& result, const RunStore& store) {
                                if (!result.succeeded()) return conclude_run(result, store);
                                summary = store.summary_path();
                                print_note("Summary: " + summary.string());
                                return kExitOk;
                              });
  return summary.empty() ? status : explain_file(summary, summary, options);
}

}  // namespace

int explain_command(const Words& words) {
  OptionSpecs specs = explain_options();
  if (words != Words{kManFlag}) {
    const Suite suite = has_item(words, "--") ? suite_named("command") : suites().front();
    OptionSpecs all = profiling_options(suite);
    all += specs;
    const Flags given = parse_flags(all += specs_without(program_options(), all), words);
    if (!given.wants_help && given.operands.empty() &&
        (given.options.text("model") || given.options.text(kCommandKey)))
      return profile_and_explain(suite, given.options);
  }
  const std::optional<Flags> flags = parse_command(
      {"explain FILE [flags]",
       "Say where a step's time goes and what to fix. FILE is a profiled result, "
       "'latest', or a trace of torch.profiler. In place of FILE, give --model or "
       "'-- COMMAND...', with the flags that choose a case in 'run', to profile that first.",
       specs += program_options(), 1, 1},
      words);
  if (!flags) return kExitOk;
  const std::string& name = flags->operands.front();
  const fs::path file = name == "-" ? "/dev/stdin" : file_named(name, results_root(flags->options));
  note_input(file);
  check_destinations(flags->options);
  return explain_file(file, name, flags->options);
}

}  // namespace userbench::cli
