
#include <algorithm>
#include <limits>

#include "base/errors.hpp"
#include "base/text.hpp"
#include "cli/commands.hpp"
#include "os/time/utc.hpp"
#include "present/result/text.hpp"
#include "results/documents.hpp"
#include "run/run_record.hpp"
#include "studies/cluster/merge.hpp"

namespace userbench::cli {
namespace {

std::vector<SavedRun> read_parts(const Words& names) {
  std::vector<SavedRun> parts;
  Problems problems;
  for (const std::string& name : names) {
    problems.attempt([&] {
      std::vector<SavedRun> runs = read_runs(name);
      if (runs.empty()) throw InputError("{}: no results below this folder", name);
      for (const SavedRun& run : runs)
        if (run.result.race)
          throw InputError("{} is a race, which has no shards to join", run.file.string());
      parts += runs;
    });
  }
  problems.throw_if_any();
  return parts;
}

int save_in_tree(Result& whole, const std::vector<SavedRun>& parts, const Options& options) {
  if (fs::path(whole.name).filename() != whole.name || whole.name.starts_with('.') ||
      whole.name != printable(whole.name))
    throw InputError("'{}' is not a valid name for a suite; name a file with -o",
                     printable(whole.name));
  RunStore::Naming naming{.suite = whole.name};
  const std::string& began = std::ranges::min_element(parts, {}, &SavedRun::time)->time;
  naming.started = parse_compact_utc(began).value_or(naming.started);
  const RunStore store(
      {.root = options.text("results").value_or(kDefaultResultsRoot),
       .json = options.text("json").value_or("")},
      naming,
      [&](const std::string& folder) {
        whole.folder = folder;
        return summary_document(whole);
      },
      [&](const fs::path& folder) {
        for (const SavedRun& part : parts) adopt_case_files(folder, part);
      });
  return conclude_run(whole, store);
}

}  // namespace

int merge_command(const Words& words) {
  const std::optional<Flags> flags = parse_command(
      {"merge FILE... [flags]",
       "Join the shards (the parts made by --shard) of a run into one result. Give a folder to "
       "join all the runs below it.",
       {{.key = "results",
         .value_name = "DIR",
         .help = "Save the merged run in the results tree under this folder (default: results)"},
        {.key = "output",
         .letter = 'o',
         .value_name = "FILE",
         .help =
             "Write only the merged summary, to this file, and add nothing to the results tree"},
        json_option()},
       1,
       std::numeric_limits<std::size_t>::max()},
      words);
  if (!flags) return kExitOk;

  const std::vector<SavedRun> parts = read_parts(flags->operands);
  Result whole = merge_runs(parts);
  const Value* file = flags->options.find("output");
  if (file == nullptr) return save_in_tree(whole, parts, flags->options);

  if (means_stdout(file->text)) file->fail("names a file; for stdout, use --json -");
  check_json_destination(file->text, "-o");
  write_file(file->text, summary_document(whole));
  emit(flags->options, render_result(whole), summary_document(whole));
  return whole.succeeded() ? kExitOk : kExitCaseFailed;
}

}  // namespace userbench::cli
