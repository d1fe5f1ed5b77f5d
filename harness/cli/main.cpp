#include <fmt/format.h>

#include <array>

#include "base/errors.hpp"
#include "base/text.hpp"
#include "cli/commands.hpp"
#include "runner/harness_trace.hpp"
#include "system/console.hpp"

namespace userbench::cli {
namespace {

constexpr auto kCommands = std::to_array<CommandEntry>({
    {"run", "Measure a suite of cases", run_command},
    {"compare", "Judge two saved results, or two folders of them", compare_command},
    {"ab", "Measure two variants against each other, live", ab_command},
    {"tune", "Find the fastest settings for a model", tune_command},
    {"doctor", "Report how fit this machine is for measuring", doctor_command},
    {"trace", "Tables, diffs, flame graphs and merges of any Chrome trace", trace_command},
    {"timeit", "Time a C++ snippet, or count its instructions", timeit_command},
    {"history", "Find the lasting changes in a tree of results", history_command},
    {"report", "Write a dashboard of results as a static site", report_command},
    {"export", "Write a result in another tool's format", export_command},
    {"merge", "Join the shards of a run", merge_command},
    {"list", "List the models and suites that can run", list_command},
    {"show", "Print a saved result", show_command},
});

std::string overview() {
  std::string text =
      "Benchmark and profile PyTorch models on LibTorch.\n\nUsage: userbench COMMAND "
      "[flags]\n\nCommands:\n";
  for (const CommandEntry& command : kCommands)
    text += fmt::format("  {:<10}{}\n", command.name, command.summary);
  return text +
         "\nTry:\n  userbench run cpu --model resnet50 --profile\n  userbench COMMAND --help\n  "
         "userbench --version\n";
}

int dispatch(const Words& words) {
  if (words.empty()) throw InputError("name a command; 'userbench --help' lists them");
  const std::string& name = words.front();
  if (name == "--help" || name == "-h" || name == "help") {
    print_result(overview());
    return kExitOk;
  }
  if (name == "--version") {
    print_result("userbench " USERBENCH_VERSION "\n");
    return kExitOk;
  }
  std::vector<std::string> names;
  for (const CommandEntry& command : kCommands) {
    if (command.name == name) return command.run({words.begin() + 1, words.end()});
    names.emplace_back(command.name);
  }
  if (name.starts_with('-')) names = {"--help", "--version"};
  throw InputError(fmt::format("unknown command '{}'; {}", name, suggest(name, names)));
}

}  // namespace
}  // namespace userbench::cli

int main(int argc, char** argv) try {
  userbench::trace_only_when_asked();
  return userbench::cli::dispatch({argv + 1, argv + argc});
} catch (const std::exception& error) {
  return userbench::report_error(error);
}
