#include "analysis/compare/limits.hpp"
#include "analysis/compare/saved.hpp"
#include "base/errors.hpp"
#include "cli/commands.hpp"
#include "present/comparison/text.hpp"
#include "results/documents.hpp"
#include "results/tree/run_store.hpp"
#include "run/options/profile_options.hpp"
#include "studies/policy/policy_file.hpp"

namespace userbench::cli {

int compare_command(const Words& words) {
  OptionSpecs specs = policy_options();
  specs += {{.key = "history",
             .value_name = "DIR",
             .help = "Estimate each metric's noise from the earlier results in this folder",
             .group = "Verdicts"},
            unfold_option("Verdicts"),
            latest_option(),
            json_option(),
            markdown_option()};
  const std::optional<Flags> flags = parse_command(
      {"compare CONTROL TREATMENT [flags]",
       "Say whether the saved result TREATMENT is slower than CONTROL. Each is a file, a folder of "
       "runs, 'latest', or 'latest~1' for the run before the latest.",
       specs, 2, 2},
      words);
  if (!flags) return kExitOk;

  const Options& options = flags->options;
  const Policy policy = read_policy(options);
  const auto read = [&](const std::string& name) {
    return read_runs_named(name, results_root(options));
  };
  const SavedSide control{flags->operands[0], read(flags->operands[0])};
  const SavedSide treatment{flags->operands[1], read(flags->operands[1])};
  std::optional<std::vector<SavedRun>> history;
  if (const std::optional<std::string> folder = options.text("history")) {
    // A run must not count as history when its own noise is estimated.
    std::erase_if(history.emplace(read(*folder)), [&](const SavedRun& old) {
      return std::ranges::any_of(treatment.runs, [&](const SavedRun& run) {
        std::error_code unreadable;
        return fs::equivalent(old.file, run.file, unreadable);
      });
    });
  }
  const Comparison comparison =
      compare_saved(control, treatment, std::move(history), policy, read_blocks(options));
  Coverage coverage{.is_narrowed = policy.subset};
  coverage.add(comparison);
  for (const SavedRun& run : treatment.runs) coverage.add(run.result);
  require_limits_apply(policy, coverage);

  check_destinations(options);
  emit(options,
       route_markdown(options, render_comparison(comparison),
                      render_comparison_markdown(comparison)),
       versioned_document(comparison));
  return comparison.exit_status(policy.strict);
}

}  // namespace userbench::cli
