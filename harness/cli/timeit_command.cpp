#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <set>

#include "base/errors.hpp"
#include "base/json.hpp"
#include "base/shell.hpp"
#include "base/text.hpp"
#include "cli/commands.hpp"
#include "library/timer/samples.hpp"
#include "os/console.hpp"
#include "os/files/scratch_folder.hpp"
#include "os/process/presence.hpp"
#include "present/result/text.hpp"
#include "results/documents.hpp"
#include "run/options/run_options.hpp"
#include "run/run_record.hpp"
#include "run/workers/remote_instances.hpp"
#include "studies/timeit/output.hpp"
#include "studies/timeit/snippet_compiler.hpp"
#include "userbenchmark/microbenchmark/options.hpp"

namespace userbench::cli {
namespace {

constexpr std::size_t kMostStatements = 100;

OptionSpecs timeit_options() {
  using enum OptionSpec::Kind;
  using enum OptionSpec::Scope;
  OptionSpecs specs{
      {"setup", 's', kRepeated, kRun, "CODE", "Runs once; the statements see its variables",
       "Code"},
      {"global_setup", 0, kRepeated, kRun, "CODE", "Includes, types and functions", "Code"},
      {"global", 0, kRepeated, kRun, "NAME=FILE",
       "A variable that holds a saved tensor or a TorchScript model", "Code"},
      {"label", 0, kRepeated, kRun, "NAME",
       "Names a statement in the JSON; give one, or one for each (default: stmt)", "Code"},
      json_option()};
  constexpr std::array kForSuites{"config",  "filter", "skip", "dryrun",
                                  "results", "output", "json", "in_process"};
  std::ranges::copy_if(
      microbenchmark_options({}), std::back_inserter(specs),
      [&](const OptionSpec& spec) { return std::ranges::count(kForSuites, spec.key) == 0; });
  return specs;
}

/// Without the blank lines that a shell's quotes leave around it.
std::string tidied(const std::string& code) {
  const std::size_t first = code.find_first_not_of(" \t\r\n");
  if (first == std::string::npos) return "";
  const std::size_t start = code.rfind('\n', first) + 1;
  return code.substr(start, code.find_last_not_of(" \t\r\n") + 1 - start);
}

Snippet read_snippet(const Flags& flags) {
  const auto code_of = [&](const char* key) {
    std::vector<std::string> pieces;
    for (const Value& value : flags.options.all(key)) pieces.push_back(tidied(value.text));
    return join(pieces, "\n");
  };
  Snippet snippet{.global_setup = code_of("global_setup"), .setup = code_of("setup")};
  std::ranges::transform(flags.operands, std::back_inserter(snippet.statements), tidied);
  if (std::ranges::count(snippet.statements, "") > 0)
    throw InputError("a statement is empty; write ';' to measure the loop alone");
  for (const Value& assignment : flags.options.all("global")) {
    Global global = read_global(assignment);
    if (std::ranges::count(snippet.globals, global.name, &Global::name) > 0)
      assignment.fail(fmt::format("'{}' is given twice", global.name));
    snippet.globals.push_back(std::move(global));
  }
  return snippet;
}

std::vector<std::string> read_labels(const Options& options, std::size_t statements) {
  const std::vector<Value> given = options.all("label");
  if (given.size() > 1 && given.size() != statements)
    given.back().fail("give one label, or one for each statement");
  std::vector<std::string> labels;
  for (std::size_t index = 0; index < statements; ++index) {
    std::string label = given.empty() ? "stmt" : given[given.size() == 1 ? 0 : index].text;
    if (statements > 1 && given.size() <= 1) label += std::to_string(index + 1);
    if (std::ranges::count(labels, label) > 0)
      given.back().fail(fmt::format("'{}' is given twice", label));
    labels.push_back(std::move(label));
  }
  return labels;
}

std::string code_flags(const Snippet& snippet) {
  std::string flags;
  if (!snippet.global_setup.empty())
    flags += " --global-setup " + shell_quote(snippet.global_setup);
  if (!snippet.setup.empty()) flags += " --setup " + shell_quote(snippet.setup);
  for (const Global& global : snippet.globals)
    flags += " --global " + shell_quote(global.name + '=' + global.file.string());
  return flags;
}

/// Their definitions lack the library, which is not compiled until all else has been checked.
std::vector<PlannedCase> plan_statements(const Snippet& snippet, const Options& options) {
  Json globals = Json::array();
  std::string contents;
  for (const Global& global : snippet.globals) {
    globals.push_back({{"file", global.file.string()}, {"is_module", global.is_module}});
    contents += global.name + global.content_hash;
  }
  const std::vector<std::string> labels = read_labels(options, snippet.statements.size());
  std::vector<PlannedCase> cases;
  for (std::size_t index = 0; index < labels.size(); ++index) {
    const std::string& code = snippet.statements[index];
    const Microbenchmark statement{
        .id = labels[index],
        .flags = "--label " + shell_quote(labels[index]) + code_flags(snippet),
        .load = {"timeit", settings_of({code, snippet.setup, snippet.global_setup}),
                 dump_line({{"statement", index}, {"globals", globals}})},
        .workload = stable_hash(contents)};
    for (PlannedCase& planned :
         plan_microbenchmarks({statement}, options, {}, "userbench timeit")) {
      planned.command += " -- " + shell_quote(code);
      cases.push_back(std::move(planned));
    }
  }
  select_cases(cases, options);
  return cases;
}

/// Only the worker knows which LibTorch it loads.
void compile_for(Plan& plan, const Snippet& snippet, const fs::path& log) {
  RemoteWorker worker(plan.worker, log, CaseDeadline({}));
  const auto libtorch = field<std::string>(worker.describe().environment, "pytorch_library");
  if (!libtorch) throw InputError("--worker: it names no LibTorch; use a userbench-worker");
  const fs::path library = compile_snippet(snippet, *libtorch);
  for (PlannedCase& planned : plan.cases) {
    Json definition = Json::parse(planned.load.definition);
    definition["library"] = library.string();
    planned.load.definition = dump_line(definition);
  }
}

int measure_snippet(const Flags& flags) {
  const Snippet snippet = read_snippet(flags);
  Problems problems;
  Plan plan = read_run_options(flags.options, problems);
  plan.suite = "timeit";
  problems.attempt([&] { plan.cases = plan_statements(snippet, flags.options); });
  problems.throw_if_any();
  check_destinations(flags.options);
  require_worker(plan.worker);
  CaseRunner runner(plan, remote_instances(plan.worker));

  const ScratchFolder logs;
  compile_for(plan, snippet, logs.path() / "log");
  announce_measuring();
  Result result = pending_result(plan);
  result.flags.reset();
  const bool has_repeats = std::set(snippet.statements.begin(), snippet.statements.end()).size() <
                           snippet.statements.size();
  TimeitOutput output(has_repeats || flags.options.find("label") != nullptr);
  for (std::size_t index = 0; index < plan.cases.size() && !stop_signal(); ++index) {
    print_status(printable(fmt::format("Measuring {} ...", plan.cases[index].id)));
    const fs::path log = logs.path() / fmt::format("output-{}", index + 1);
    const ToolOutput tools = runner.run(plan.cases[index], log, result);
    output.add(result.cases[index], tools, log);
  }
  print_status("");
  emit(flags.options, output.text(), summary_document(result));
  print_warnings(result);
  return result.succeeded() ? kExitOk : kExitCaseFailed;
}

}  // namespace

int timeit_command(const Words& words) {
  const std::optional<Flags> flags = parse_command(
      {"timeit [flags] STMT...",
       "Compile C++ statements against LibTorch, and time them or count their instructions.",
       timeit_options(), 1, kMostStatements},
      words);
  if (!flags) return kExitOk;
  catch_stop_signals();
  try {
    const int status = measure_snippet(*flags);
    if (!stop_signal()) return status;
  } catch (const std::exception&) {
    if (!stop_signal()) throw;
  }
  return kExitSignalBase + *stop_signal();
}

}  // namespace userbench::cli
