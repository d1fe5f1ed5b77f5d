#pragma once

#include <ctime>
#include <string>
#include <vector>

#include "results/result.hpp"
#include "system/files.hpp"

namespace userbench {

/// Where a run's files go. An empty path is one that was not asked for.
struct Destination {
  fs::path root = "results";
  /// Replaces <root>/<suite>/<suite>-<time>; the summary goes beside it.
  fs::path run_folder;
  /// A copy of the summary; "-" is stdout.
  fs::path json;

  [[nodiscard]] bool json_to_stdout() const { return means_stdout(json); }
};

/// The folder of one case.
class CaseFiles {
 public:
  /// Creates it. One left by an earlier run is renamed, not overwritten.
  explicit CaseFiles(fs::path folder);

  [[nodiscard]] fs::path log() const { return folder_ / "log.txt"; }
  /// Creates the trace's own folder: HolisticTraceAnalysis takes every JSON file there for a trace.
  [[nodiscard]] fs::path prepare_trace() const;

  void save_process(const Result& run, int pid, const std::vector<Metric>& metrics) const;
  void save_profile(Profile profile, const TableView& view) const;

 private:
  fs::path folder_;
};

/// One run's place in a results tree.
class RunStore {
 public:
  /// Claims the first free second from `started`, stamps `result` with its id, time and folder,
  /// and saves it. Throws an InputError if any destination is unwritable.
  RunStore(Destination destination, Result& result, std::time_t started);

  void save(const Result& result) const;
  /// Writes the --json copy that can be written only once: to stdout, a pipe or a device.
  void save_to_stream(const Result& result) const;

  [[nodiscard]] CaseFiles open_case(const std::string& id) const {
    return CaseFiles(run_folder_ / id);
  }
  [[nodiscard]] const fs::path& summary_path() const { return summary_path_; }
  [[nodiscard]] const fs::path& run_folder() const { return run_folder_; }

 private:
  [[nodiscard]] bool has_json_file() const;
  bool claim(Result& result, std::time_t second);

  Destination destination_;
  fs::path run_folder_;
  fs::path summary_path_;
};

}  // namespace userbench
