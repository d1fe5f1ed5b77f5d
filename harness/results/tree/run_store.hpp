#pragma once

#include <ctime>
#include <functional>
#include <string>
#include <vector>

#include "base/json_fwd.hpp"
#include "os/files/files.hpp"
#include "results/result.hpp"

namespace userbench {

inline constexpr const char* kDefaultResultsRoot = "results";
/// A trace has a folder of its own: HolisticTraceAnalysis takes every JSON file there for a trace.
inline constexpr const char* kTraceFolder = "trace";
inline constexpr const char* kProfileName = "profile.json";

/// Returns where the trace of the case or run with this folder goes.
fs::path trace_path(const fs::path& folder, bool gzip);

/// Returns where a case's folder is moved when a later run needs its name. Numbers count from 1.
fs::path earlier_copy(const fs::path& folder, int number);

fs::path process_file_name(int pid);

/// Where a run's files go. An empty path is one that was not asked for.
struct Destination {
  fs::path root = kDefaultResultsRoot;
  /// Replaces <root>/<suite>/<suite>-<time>; the summary goes beside it.
  fs::path run_folder;
  /// A copy of the summary; "-" is stdout.
  fs::path json;

  [[nodiscard]] bool json_to_stdout() const { return means_stdout(json); }

  JSON_MEMBERS(root, run_folder, json)
};

/// Throws an InputError if --json names a file that cannot be written, or that should not be
/// replaced, such as a config.
void check_json_destination(const fs::path& file, std::string_view flag = "--json");

/// The folder of one case.
class CaseFiles {
 public:
  /// Creates the folder. One left by an earlier run is renamed, not overwritten.
  explicit CaseFiles(fs::path folder);

  [[nodiscard]] const fs::path& folder() const { return folder_; }
  [[nodiscard]] fs::path log(const std::string& name = "log") const {
    return folder_ / (name + ".txt");
  }
  /// Creates the trace's folder.
  [[nodiscard]] fs::path prepare_trace(bool gzip) const;

  void save_process(const Result& run, int pid, const std::vector<Metric>& metrics) const;
  void save_profile(const Profile& profile, TableView view) const;

 private:
  fs::path folder_;
};

/// One run's place in a results tree.
class RunStore {
 public:
  struct Naming {
    std::string suite;
    /// The summary's name starts with this, and goes on with the time.
    std::string prefix = "metrics";
    std::time_t started = std::time(nullptr);
  };

  /// Claims the first free second and saves the first summary, which `document` makes from the name
  /// of the run's folder. `fill` may put files in that folder first, so that the summary never
  /// appears without them. Throws an InputError if any destination is unwritable.
  RunStore(Destination destination, const Naming& naming,
           const std::function<std::string(const std::string&)>& document,
           const std::function<void(const fs::path&)>& fill = nullptr);

  /// Takes up an earlier run again. Only the --json copy of `destination` is used.
  RunStore(Destination destination, fs::path summary_path, fs::path run_folder);

  /// Reports a failure and goes on: a disk that is full now may not be after the next case.
  void save(const std::string& document);
  /// Keeps one more case without rewriting the summary. It returns false if save() must do that.
  bool add_to_journal(const std::string& line);

  /// Prints `text`, unless stdout is for the JSON, and writes the --json copy that can be written
  /// only once: to stdout, a pipe or a device. False if that, or the last save, failed.
  [[nodiscard]] bool deliver(const std::string& text, const std::string& document) const;

  [[nodiscard]] CaseFiles open_case(const std::string& id) const {
    return CaseFiles(run_folder_ / id);
  }
  [[nodiscard]] bool json_to_stdout() const { return destination_.json_to_stdout(); }
  [[nodiscard]] const fs::path& summary_path() const { return summary_path_; }
  [[nodiscard]] const fs::path& run_folder() const { return run_folder_; }

 private:
  void check_json_copy();
  [[nodiscard]] bool has_json_file() const;
  bool for_each_copy(const std::function<void(const fs::path&)>& write) const;
  bool choose_paths(const Naming& naming, std::time_t second);

  Destination destination_;
  /// A pipe cannot be rewritten, and a file that is not ours may turn out to be the model's input.
  bool writes_json_last_ = false;
  fs::path run_folder_;
  fs::path summary_path_;
  Descriptor claim_;
  bool saved_ = true;
};

}  // namespace userbench
