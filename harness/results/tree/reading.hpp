#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "base/json_fwd.hpp"
#include "os/files/files.hpp"
#include "results/result.hpp"

// Reading results, whichever tool wrote them.
namespace userbench {

/// Throws an InputError that names `source`.
Result parse_result(const Json& document, const std::string& source);
Result read_result(const fs::path& file);

struct SavedRun {
  fs::path file;
  Result result;
  /// The digits of its recorded time, or else of the time in its file's name; they sort by time.
  std::string time;
  /// If this is false, a profile only says that there is one, and read_profiles() fetches it.
  bool has_profile_rows = true;

  /// Where a case's files were written. It is empty if the result names no folder of its own tree.
  [[nodiscard]] fs::path case_folder(const std::string& id) const;
  /// Where a case's log, profile and trace are now. A later run with the same -o sets them aside.
  [[nodiscard]] fs::path files_of(const CaseResult& entry) const;
};

/// Reads the file itself, or every run below a folder, oldest first. There, per-process files,
/// profiles, traces and copies are passed over, and a damaged file is named on stderr and skipped.
std::vector<SavedRun> read_runs(const fs::path& path);

struct SavedTree {
  fs::path path;
  std::vector<SavedRun> runs;
  /// The files that could not be read.
  std::vector<fs::path> skipped;
  /// How many saved comparisons lie among the runs. They have no place in a history.
  std::size_t comparisons = 0;
};

/// Reads the same runs without their steps or profile rows, which is far quicker.
SavedTree read_run_outlines(const fs::path& path);

/// Reads the run of an outline again, now with its steps but still without its profile rows.
SavedRun read_with_steps(const SavedRun& outline);

using ProfilesByCase = std::map<std::string, Profile>;

/// Reads the whole profiles of some cases, which `run` was read without.
ProfilesByCase read_profiles(const SavedRun& run, const std::set<std::string>& case_ids);

/// Works as read_runs(), but "latest" and "latest~N" pick one run of the tree at `results_root`. It
/// counts back only through runs of the latest one's suite, and returns at least one run.
std::vector<SavedRun> read_runs_named(const std::string& name, const fs::path& results_root);

/// Returns the file of that name, or the one that "latest" or "latest~N" picks.
fs::path file_named(const std::string& name, const fs::path& results_root);

}  // namespace userbench
