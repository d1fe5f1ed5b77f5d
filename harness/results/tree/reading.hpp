#pragma once

#include <string>
#include <vector>

#include "base/json_fwd.hpp"
#include "os/files/files.hpp"
#include "results/result.hpp"

// Reading results, whichever tool wrote them. Every metric comes back with its `info` and its case.
namespace userbench {

/// Throws an InputError that names `source`.
Result parse_result(const Json& document, const std::string& source);
Result read_result(const fs::path& file);

struct SavedRun {
  fs::path file;
  Result result;
  /// The digits of its recorded time, or else of the time in its file's name; they sort by time.
  std::string time;

  /// Where a case's log, profile and trace are, if they were kept.
  [[nodiscard]] fs::path case_folder(const std::string& id) const;
};

/// The file itself, or every run below a folder, oldest first. There, per-process files, profiles,
/// traces and copies are passed over, and a damaged file is named on stderr and skipped.
std::vector<SavedRun> read_runs(const fs::path& path);

/// The same without steps or profile rows, which is far quicker. Adds damaged files to `skipped`.
std::vector<SavedRun> read_run_outlines(const fs::path& path, std::vector<fs::path>& skipped);

/// What the outline of `run` left out of one case's profile. Empty if it cannot be read now.
std::optional<Profile> read_profile(const SavedRun& run, const std::string& case_id);

/// As read_runs(), but "latest" and "latest~N" pick one run of the tree at `results_root`. Never
/// empty.
std::vector<SavedRun> read_runs_named(const std::string& name, const fs::path& results_root);

}  // namespace userbench
