#include "cli/commands.hpp"
#include "os/console.hpp"
#include "present/export/formats.hpp"
#include "present/result/text.hpp"
#include "results/documents.hpp"
#include "studies/race/race.hpp"
#include "studies/race/saving.hpp"
#include "studies/revisions/command_workspaces.hpp"

namespace userbench::cli {
namespace {

void print_entries(const RacePlan& plan, const Driver& driver) {
  if (plan.run.destination.json_to_stdout()) {
    print_result(summary_document(pending_race(plan, driver)));
    return;
  }
  for (const CaseSpec& spec : plan.run.cases) {
    print_result(spec.refusal
                     ? fmt::format("# {} cannot run: {}\n", spec.id(), spec.refusal->text())
                     : fmt::format("{}  # {}\n", spec.command(), spec.id()));
  }
}

}  // namespace

int race_command(const Words& words) {
  const Suite suite = suite_to_take_turns(words);
  OptionSpecs specs = race_options();
  specs.push_back(markdown_option());
  const std::optional<Flags> flags =
      parse_command({"race --model MODEL [flags]",
                     "Rank the runtimes and precisions that can run a model, and name the fastest "
                     "whose outputs are still right.",
                     specs += entry_options(suite)},
                    words);
  if (!flags) return kExitOk;
  const Options& options = flags->options;
  RacePlan plan = plan_race(suite, options);
  const std::unique_ptr<Driver> driver = suite.make_driver();
  if (options.is_on("dryrun")) {
    print_entries(plan, *driver);
    return kExitOk;
  }
  check_destinations(options);
  if (!plan.saved_winner.empty()) require_savable(plan.saved_winner);
  plan.run.cases.front().require_engines();
  give_commands_workspaces(plan.run.cases, plan.run.destination.root);
  return run_race(plan, *driver, [&](const Result& summary) {
    return route_markdown(options, render_result(summary), to_markdown(summary));
  });
}

}  // namespace userbench::cli
