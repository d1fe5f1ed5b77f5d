
#include "cli/commands.hpp"
#include "os/console.hpp"
#include "present/result/text.hpp"
#include "protocol/messages.hpp"
#include "results/documents.hpp"
#include "run/case_loop.hpp"
#include "run/options/device_options.hpp"
#include "run/placement/cpu_lists.hpp"
#include "run/run_record.hpp"
#include "run/workers/remote_instances.hpp"
#include "studies/cluster/resume.hpp"
#include "studies/cluster/shards.hpp"
#include "studies/cluster/slurm_run.hpp"
#include "studies/revisions/command_workspaces.hpp"
#include "userbenchmark/microbenchmark/options.hpp"
#include "userbenchmark/suite.hpp"

namespace userbench::cli {
namespace {

std::string suite_menu() {
  std::string text =
      "Usage: userbench run SUITE [flags]\n       userbench run [flags] -- COMMAND...\n\nSuites:\n";
  for (const Suite& suite : suites())
    text += fmt::format("  {:<19}{}\n", suite.name, suite.description);
  return text +
         "\n'userbench run SUITE --help' lists a suite's flags, and --plugin LIB adds suites.\n";
}

/// Returns the suite's options, and those that say where and when its cases run.
OptionSpecs run_options(const Suite& suite) {
  OptionSpecs specs = suite.options;
  specs +=
      {{"shard", 0, kSingle, kCommandLine, "I/N",
        "Split the cases into N shards and run only shard I; 'userbench merge' joins the results",
        "Many machines"},
       {"slurm", 0, kSingle, kCommandLine | kForOutput, "FLAGS",
        "Run the shards as a Slurm job array, with optional flags for sbatch, as in --slurm='-p "
        "bench --array=1-8'",
        "Many machines", "", " "},
       {"resume", 0, kSingle, kCommandLine | kForOutput, "RUN",
        "Finish an interrupted run, given its summary file, its folder or 'latest'",
        "Many machines"}};
  return specs;
}

Syntax run_syntax(const Suite& suite) {
  const bool has_command = has_item(suite.options, kCommandKey, &OptionSpec::key);
  return {fmt::format("run {} [flags]{}", suite.name, has_command ? " -- COMMAND..." : ""),
          suite.description, run_options(suite)};
}

void print_dry_run(const Plan& plan) {
  if (plan.destination.json_to_stdout()) {
    print_result(summary_document(pending_result(plan)));
    return;
  }
  for (const CaseSpec& spec : plan.cases) {
    print_result(fmt::format("{}  # {}\n", spec.command(), spec.id()));
    for (const Placement& placement : spec.layout.instances)
      print_result(fmt::format("#   on {}\n", describe_placement(placement)));
  }
  print_warnings(pending_result(plan));
}

void become_worker(const Plan& plan) {
  const Launch launch = plan.cases.front().launch();
  if (launch.instances.size() > 1 ||
      std::ranges::count(plan.cases, launch, &CaseSpec::launch) != std::ssize(plan.cases)) {
    throw InputError(
        "--in-process has one process, so all cases need one instance, with the same cores and "
        "allocator; drop it, or choose among them with --filter");
  }
  const Descriptor file = make_memory_file(dump_line(plan));
  start_placed(launch.instances.empty() ? Placement{} : launch.instances.front(), [&] {
    replace_process({.arguments = {launch.command.front(), "--run-plan"},
                     .variables = launch.variables,
                     .descriptors = {{kRequestDescriptor, file.get()}}});
  });
}

}  // namespace

int run_command(const Words& words) {
  if (!words.empty() && (words.front() == "--help" || words.front() == "-h")) {
    print_result(suite_menu());
    return kExitOk;
  }
  if (words == Words{kManFlag}) {
    for (const Suite& suite : suites()) print_result(man_page_part(run_syntax(suite)));
    return kExitOk;
  }
  const auto flags_end = std::ranges::find(words, "--");
  if (flags_end != words.end() && words.front().starts_with('-')) {
    Words named{"command"};
    return run_command(named += words);
  }
  if (words.empty() || words.front().starts_with('-'))
    throw InputError("name a suite before the flags, as in 'userbench run cpu --model resnet50'");
  const Value name{.text = words.front(), .origin = "run"};
  Words rest = mapped(std::span(words.begin() + 1, flags_end), with_our_spelling);
  rest.insert(rest.end(), flags_end, words.end());
  const Suite suite = find_suite(name, rest);
  const Syntax syntax = run_syntax(suite);
  const OptionSpecs& specs = syntax.options;
  std::optional<Flags> flags = parse_command(syntax, rest);
  if (!flags) return kExitOk;

  std::optional<Resumption> resumption;
  if (flags->options.find("resume") != nullptr)
    flags->options = resumption.emplace(flags->options).options(specs);
  auto [plan, options] = suite.plan(flags->options, defaults_of_run(suite.name));
  name_after_device(plan);
  plan.flags = flags_to_record(specs, flags->options);
  if (const Value* shard = options.find("shard")) keep_shard(plan, *shard);
  const std::optional<SlurmRequest> slurm = read_slurm_request(specs, flags->options);
  if (resumption) resumption->narrow(plan, options.is_on("dryrun"));
  if (options.is_on("dryrun")) {
    print_dry_run(plan);
    return kExitOk;
  }
  plan.require_engines();
  if (slurm) return run_on_slurm(plan, *slurm);
  give_commands_workspaces(plan.cases, plan.destination.root);
  if (!plan.cases.empty() && plan.cases.front().in_process) become_worker(plan);
  return run_plan(plan, *suite.make_driver(), start_remote);
}

}  // namespace userbench::cli
