
#include <algorithm>
#include <array>
#include <set>

#include "base/errors.hpp"
#include "base/json.hpp"
#include "base/sequences.hpp"
#include "base/text.hpp"
#include "cli/commands.hpp"
#include "library/timer/samples.hpp"
#include "os/console.hpp"
#include "os/files/folders.hpp"
#include "present/result/text.hpp"
#include "results/documents.hpp"
#include "run/case_loop.hpp"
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
  OptionSpecs specs{
      {"setup", 's', kRepeated, kRun, "CODE",
       "Run this C++ code once before timing; the statements can use its variables", "Code"},
      {"global_setup", 0, kRepeated, kRun, "CODE",
       "Put this C++ code at file scope, for includes, types and functions", "Code"},
      {"global", 0, kRepeated, kRun, "NAME=FILE",
       "Load the saved tensor or TorchScript model in FILE into a variable called NAME", "Code"},
      {"label", 0, kRepeated, kRun, "NAME",
       "Name the statements in the JSON result; give one label for all, or one for each (default: "
       "stmt)",
       "Code"},
      json_option()};
  return specs += specs_without(microbenchmark_options({}), kForOutput | kForSuites);
}

/// Removes the blank lines that a shell's quotes leave around it.
std::string tidied(const std::string& code) {
  const std::size_t first = code.find_first_not_of(" \t\r\n");
  if (first == std::string::npos) return "";
  const std::size_t start = code.rfind('\n', first) + 1;
  return code.substr(start, code.find_last_not_of(" \t\r\n") + 1 - start);
}

Snippet read_snippet(const Flags& flags) {
  const auto code_of = [&](const char* key) {
    return join(
        mapped(flags.options.all(key), [&](const Value& value) { return tidied(value.text); }),
        "\n");
  };
  Snippet snippet{.global_setup = code_of("global_setup"), .setup = code_of("setup")};
  std::ranges::transform(flags.operands, std::back_inserter(snippet.statements), tidied);
  if (has_item(snippet.statements, ""))
    throw InputError("a statement is empty; write ';' to measure the loop alone");
  for (const Value& assignment : flags.options.all("global")) {
    Global global = read_global(assignment);
    if (has_item(snippet.globals, global.name, &Global::name))
      assignment.fail("'{}' is given twice", global.name);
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
    if (has_item(labels, label)) given.back().fail("'{}' is given twice", label);
    labels.push_back(std::move(label));
  }
  return labels;
}

FlagList code_flags(const std::string& label, const Snippet& snippet) {
  FlagList flags{{"--label", label}};
  if (!snippet.global_setup.empty()) flags.push_back({"--global-setup", snippet.global_setup});
  if (!snippet.setup.empty()) flags.push_back({"--setup", snippet.setup});
  for (const Global& global : snippet.globals)
    flags.push_back({"--global", global.name + '=' + global.file.string()});
  return flags;
}

/// The cases' definitions lack the library, which is not compiled until all else has been checked.
std::vector<CaseSpec> plan_statements(const Snippet& snippet, const Options& options) {
  Json globals = Json::array();
  std::string contents;
  for (const Global& global : snippet.globals) {
    globals.push_back({{"file", global.file.string()}, {"is_module", global.is_module}});
    contents += global.name + global.content_hash;
  }
  const std::vector<std::string> labels = read_labels(options, snippet.statements.size());
  std::vector<Microbenchmark> statements;
  for (std::size_t index = 0; index < labels.size(); ++index) {
    const std::string& code = snippet.statements[index];
    statements.push_back({{.name = labels[index],
                           .flags = code_flags(labels[index], snippet),
                           .definition = dump_line({{"statement", index}, {"globals", globals}}),
                           .content_hash = stable_hash(contents),
                           .operand = code},
                          settings_of({code, snippet.setup, snippet.global_setup})});
  }
  std::vector<CaseSpec> cases = plan_microbenchmarks(statements, options, {});
  for (CaseSpec& spec : cases) spec.suite = "timeit";
  select_cases(cases, options);
  return cases;
}

/// Only the worker knows which LibTorch it loads.
void compile_for(Plan& plan, const Snippet& snippet, const fs::path& log) {
  RemoteWorker worker(plan.cases.front().launch(), log, CaseDeadline({}));
  const auto libtorch = field<std::string>(worker.describe().environment, "pytorch_library");
  if (!libtorch) throw InputError("--worker: it names no LibTorch; use a userbench-worker");
  const fs::path library = compile_snippet(snippet, *libtorch);
  for (CaseSpec& spec : plan.cases) {
    Json definition = Json::parse(spec.subject.definition);
    definition["library"] = library.string();
    spec.subject.definition = dump_line(definition);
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
  plan.require_engines();
  MicrobenchmarkDriver driver;
  driver.prepare(plan);

  const ScratchFolder logs;
  compile_for(plan, snippet, logs.path() / "log");

  Result result = pending_result(plan);
  result.flags.reset();
  const bool has_repeats = std::set(snippet.statements.begin(), snippet.statements.end()).size() <
                           snippet.statements.size();
  TimeitOutput output(has_repeats || flags.options.find("label") != nullptr);
  // A label may be any text, so the folders are numbered.
  std::optional<CaseFiles> files;
  std::size_t done = 0;
  measure_cases(plan, driver, start_remote, result,
                {.open =
                     [&](const std::string& /*id*/) {
                       return files.emplace(logs.path() / fmt::to_string(done));
                     },
                 .finished =
                     [&](const CaseResult& entry) {
                       output.add(entry, plan.cases[done++].subject.name, driver.counts(),
                                  files ? files->log() : "");
                     },
                 .is_quiet = true});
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
