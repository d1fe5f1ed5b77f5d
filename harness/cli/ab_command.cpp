// `ab` and `bisect`, which take the same flags.

#include <algorithm>

#include "base/sequences.hpp"
#include "base/text.hpp"
#include "cli/commands.hpp"
#include "os/console.hpp"
#include "present/comparison/text.hpp"
#include "run/options/profile_options.hpp"
#include "studies/ab/planning.hpp"
#include "studies/bisect/bisect.hpp"
#include "studies/experiment/luck.hpp"
#include "studies/policy/policy_file.hpp"
#include "studies/revisions/command_workspaces.hpp"
#include "userbenchmark/suite.hpp"

namespace userbench::cli {
namespace {

/// Run flags of these roles mean nothing here. They are accepted, since one config serves both
/// commands.
constexpr OptionRoles kIdleInTurns = kForPlainRuns | kForAccuracy;

/// The flags that only `ab` has.
OptionSpecs side_flags() {
  return {{"base", 0, kSingle, kCommandLine, "REV",
           "Run the control (the baseline) on this git revision, such as main, without touching "
           "your files",
           "Sides"},
          {"head", 0, kSingle, kCommandLine, "REV",
           "With --base, run the treatment on this revision (default: the working tree)", "Sides"},
          {"control", 0, kSingle, kCommandLine, "FLAGS",
           "Give these run flags only to the control (the baseline), as in --control='--threads 1'",
           "Sides"},
          {"treatment", 0, kSingle, kCommandLine, "FLAGS",
           "Give these run flags only to the treatment (the candidate), as in "
           "--treatment='--precision bf16'",
           "Sides"},
          {"control_label", 0, kSingle, kCommandLine, "NAME",
           "Show the control under this name in the result", "Sides"},
          {"treatment_label", 0, kSingle, kCommandLine, "NAME",
           "Show the treatment under this name in the result", "Sides"},
          {"bisect", 0, kSwitch, kCommandLine, "",
           "Exit with the status that 'git bisect run' expects; --threshold then gives the size of "
           "the regression to look for",
           "Verdicts"},
          markdown_option()};
}

OptionSpecs live_options(const Suite& suite) {
  OptionSpecs specs{
      {"suite", 0, kSingle, kCommandLine, "NAME", "Compare the cases of this suite (default: cpu)",
       "Sides"},
      build_option(),
      in_place_option(),
      unfold_option("Verdicts"),
      {"require_same_output", 0, kSwitch, kCommandLine, "",
       "Fail a case if the control and the treatment compute different outputs", "Verdicts"},
  };
  specs += policy_options();
  const OptionSpecs own = {
      {"metrics", 0, kList, kCommandLine, "LIST",
       "Let these metrics decide the verdict as well as the times, as in cmem,allocated",
       "Verdicts"},
      {"budget", 0, kSingle, kCommandLine, "SECONDS",
       "Spend up to this many seconds on each case (default: 60, or up to 180 while a change is "
       "likely but undecided)",
       "Measuring"},
      {"total_budget", 0, kSingle, kCommandLine, "SECONDS",
       "Spend up to this many seconds on all cases together, instead of giving each case a "
       "--budget",
       "Measuring"}};
  specs += with_helps(
      specs_without(specs_without(specs_without(suite.options, kForCounting), own), specs),
      {{"batch_size", "Measure each of these batch sizes (default: 1 for built-in models)"},
       {"nwarmup", "Run this many warm-up steps in each worker before timing it (default: 3)"},
       {"niter", "Time this many steps in each worker (default: chosen to fit --budget)"}});
  for (OptionSpec& spec : specs)
    if (spec.has(kIdleInTurns)) spec.help.clear();
  specs += own;
  return specs += luck_options();
}

void warn_of_idle_flags(const OptionSpecs& specs, const Options& flags) {
  for (const OptionSpec& spec : specs_with(specs, kIdleInTurns))
    if (const Value* value = flags.find(spec.key))
      print_warning(value->origin + " has no effect on 'ab'");
  for (const Value& name : flags.all("metrics")) {
    const MetricKind* kind = find_item(metric_kinds(), lowercase(name.text), &MetricKind::option);
    if (kind != nullptr && !is_speed(kind->name) && kind->name != quantity::kPeakMemory)
      print_warning("{} has no effect on 'ab' with '{}'", name.origin, name.text);
  }
}

/// A dry run only checks the revisions, and then plans on the working tree.
SideWorkspaces check_out_sides(const Suite& suite, const Options& options) {
  const Value* base = options.find("base");
  const Value* head = options.find("head");
  if (base == nullptr) {
    const bool is_of_commands = has_item(suite.options, kCommandKey, &OptionSpec::key);
    for (const Value* stray :
         {head, options.find("build"), is_of_commands ? nullptr : options.find("in_place")})
      if (stray != nullptr) stray->fail("is for comparing revisions; add --base REV");
    return {};
  }
  const Repository repository = Repository::of_current_folder();
  const std::string first = repository.resolve(*base);
  const std::string second = head == nullptr ? "" : repository.resolve(*head);
  if (options.is_on("dryrun")) {
    print_note("The control would run on commit {}, and the treatment on {}.", short_hash(first),
               second.empty() ? "the working tree" : "commit " + short_hash(second));
    return {};
  }
  return {workspace_of(repository, first, options), workspace_of(repository, second, options)};
}

void print_dry_run(const AbPlan& plan) {
  bool has_pool = false;
  for (const CasePairing& cases : pair_cases(plan)) {
    for (const std::size_t side : kSides) {
      const CaseSpec* spec = cases.at(side);
      if (spec != nullptr)
        print_result(
            fmt::format("{}  # {}, {}\n", spec->command(), spec->id(), kSideNames.at(side)));
    }
    has_pool = has_pool || std::ranges::all_of(cases, [](const CaseSpec* spec) {
                 return spec != nullptr && suits_pool(*spec);
               });
  }
  if (plan.may_steady_heap) {
    print_note("Pairs after the first may run on a steady heap{}; --no-steady-heap prevents that.",
               has_pool ? ", with --allocator pool" : "");
  }
}

int compare_live(const Suite& suite, const Options& options) {
  if (!options.is_on("dryrun")) check_destinations(options);
  AbPlan plan = plan_ab(suite, options, check_out_sides(suite, options));
  if (options.is_on("dryrun")) {
    print_dry_run(plan);
    return kExitOk;
  }
  for (const auto& [side, key] : {std::pair{kControl, "base"}, {kTreatment, "head"}})
    if (plan.sides.at(side).label.empty())
      plan.sides.at(side).label = options.text(key).value_or("");
  for (AbSide& side : plan.sides) {
    side.plan.require_engines();
    give_commands_workspaces(side.plan.cases, side.plan.destination.root);
  }
  return run_ab(plan, *suite.make_driver(), [&](const Comparison& result) {
    return route_markdown(options, render_comparison(result), render_comparison_markdown(result));
  });
}

}  // namespace

int ab_command(const Words& words) {
  // To git bisect, the usual status for bad input would mark the commit as bad. A wrong flag is
  // wrong at every commit and must end the bisection; a wrong file may be this commit's alone.
  int status_on_error = kExitAbortBisection;
  bool is_bisecting = has_item(words, "--bisect") || has_item(words, "--bisect=true");
  try {
    const Suite suite = suite_to_take_turns(words);
    OptionSpecs specs = side_flags();
    const std::optional<Flags> flags =
        parse_command({"ab [run flags] [--base REV] [--control='FLAGS'] [--treatment='FLAGS']",
                       "Measure a control (the baseline) and a treatment (the candidate) "
                       "alternately, and say whether and why their speeds differ.",
                       specs += live_options(suite)},
                      words);
    if (!flags) return kExitOk;
    is_bisecting = flags->options.is_on("bisect");
    warn_of_idle_flags(specs, flags->options);
    for (const std::size_t side : kSides)
      warn_of_idle_flags(specs, side_options(suite, flags->options, side));
    if (const Value* threshold = flags->options.find("threshold"))
      std::ignore = threshold->as_fraction();
    status_on_error = kExitSkipCommit;
    return compare_live(suite, flags->options);
  } catch (const std::exception& error) {
    const int status = report_error(error);
    return is_bisecting ? status_on_error : status;
  }
}

int bisect_command(const Words& words) {
  const Suite suite = suite_to_take_turns(words);
  OptionSpecs specs = live_options(suite);
  const std::optional<Flags> flags = parse_command(
      {"bisect GOOD BAD [ab flags]",
       "Find the commits between two git revisions that made a model slower, and the layers that "
       "they slowed. If it is interrupted, run the same command again to continue.",
       specs, 2, 2},
      words);
  if (!flags) return kExitOk;
  warn_of_idle_flags(specs, flags->options);
  std::erase_if(specs, [](const OptionSpec& spec) { return spec.key == "json"; });
  return run_bisection(suite, flags->options, join(flag_words(specs, flags->options), " "),
                       {flags->operands.front(), "GOOD"}, {flags->operands.back(), "BAD"});
}

}  // namespace userbench::cli
