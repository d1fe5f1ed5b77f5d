#include <array>

#include "base/errors.hpp"
#include "cli/commands.hpp"
#include "os/console.hpp"
#include "run/commands/relay.hpp"
#include "run/harness_trace.hpp"

namespace userbench::cli {
namespace {

constexpr auto kCommands = std::to_array<CommandEntry>({
    {"run", "Time and profile models, or run another suite of benchmarks", run_command},
    {"explain", "Say what to fix in a profiled model, and measure the fixes", explain_command},
    {"compare", "Compare two saved results, or two folders of results", compare_command},
    {"ab", "Measure two settings or git revisions against each other", ab_command},
    {"bisect", "Find the commits that made a model slower", bisect_command},
    {"race", "Find the fastest runtime and precision with correct outputs", race_command},
    {"tune", "Find the fastest settings for a model", tune_command},
    {"doctor", "Check whether this machine can give steady measurements", doctor_command},
    {"trace", "Summarise, compare, draw or merge Chrome traces", trace_command},
    {"timeit", "Time a C++ snippet, or count its instructions", timeit_command},
    {"history", "Find lasting changes in performance in a folder of results", history_command},
    {"report", "Write a dashboard of results as a static site", report_command},
    {"export", "Write a result in another tool's format", export_command},
    {"export-model", "Save a Python model as a file that runs without Python",
     export_model_command},
    {"merge", "Join the shards of a run into one result", merge_command},
    {"list", "List the models and suites that can run", list_command},
    {"show", "Print a saved result", show_command},
});

int run(const Words& words) {
  if (!words.empty() && words.front() == "--version") {
    print_result("userbench " USERBENCH_VERSION "\n");
    return kExitOk;
  }
  if (words.size() > 1 && words.front() == kRelayFlag) return relay_command(words[1]);
  const Menu menu{
      "command", kCommands,
      "Time PyTorch scripts and models, find what to fix, and tell whether a change is real.\n\n"
      "Usage: userbench COMMAND [flags]\n\n"
      "Commands:\n",
      "\nTry:\n  userbench explain --try -- python train.py\n  userbench ab --base main -- python "
      "train.py\n"
      "  userbench run cpu --model resnet50 --profile\n  userbench COMMAND --help\n"
      "  userbench --version\n"};
  if (words != Words{kManFlag}) return dispatch(menu, words);
  print_result(man_page_head());
  dispatch(menu, words);
  print_result(man_page_tail());
  return kExitOk;
}

}  // namespace
}  // namespace userbench::cli

int main(int argc, char** argv) try {
  userbench::report_exhaustion_anywhere();
  userbench::trace_only_when_asked();
  return userbench::cli::run({argv + 1, argv + argc});
} catch (const std::exception& error) {
  return userbench::report_error(error);
}
