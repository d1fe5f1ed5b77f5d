#include "present/dashboard/site.hpp"

#include <boost/algorithm/string/replace.hpp>

#include "base/errors.hpp"
#include "base/json.hpp"
#include "base/text.hpp"
#include "os/console.hpp"
#include "os/files/locks.hpp"
#include "os/process/parallel.hpp"
#include "os/process/secrets.hpp"
#include "present/dashboard/page_data.hpp"
#include "present/dashboard/pairs.hpp"
#include "present/dashboard/run_details.hpp"
#include "results/tree/run_store.hpp"

namespace userbench {
namespace {

/// page/index.html with its style and script, which page.cmake puts together.
constexpr std::string_view kPage =
#include "page.inc"
    ;
constexpr std::string_view kDataSlot = "@DATA@";
constexpr std::string_view kSignature = R"(<meta name="generator" content="userbench">)";

// The newest runs get these bytes, which leave a site well within the 1 GB of GitHub Pages.
constexpr std::uintmax_t kTraceBytes = 500'000'000;
constexpr std::uintmax_t kDetailBytes = 200'000'000;
/// Summaries of about this size in all are in memory at once.
constexpr std::uintmax_t kBatchBytes = 16'000'000;

std::string page_with(const std::string& json) {
  // With no "<" in it, no name can end the script element that holds it.
  const std::string data = boost::replace_all_copy(json, "<", "\\u003c");
  return boost::replace_first_copy(std::string(kPage), kDataSlot, data);
}

/// A reader, or a report that is interrupted, never finds half a file.
void publish(const fs::path& path, std::string text) {
  AtomicFile file(path);
  file.write(with_tilde(std::move(text)));
  file.commit_quickly();
}

std::uintmax_t file_bytes(const SavedRun& run) {
  std::error_code is_stream;
  const std::uintmax_t size = fs::file_size(run.file, is_stream);
  return is_stream ? 0 : size;
}

/// Returns the index of the oldest run whose steps and profiles fit in the site.
std::size_t first_whole_run(const std::vector<SavedRun>& runs) {
  std::size_t first = runs.size();
  for (std::uintmax_t bytes = 0; first > 0 && bytes < kDetailBytes; --first)
    bytes += file_bytes(runs[first - 1]);
  return first;
}

/// Returns the ids of a run's cases and the keys of their metrics.
std::set<std::string> names_in(const SavedRun& run) {
  std::set<std::string> names;
  for (const CaseResult& entry : run.result.cases) {
    names.insert(entry.id);
    for (const Metric& metric : entry.metrics) names.insert(metric.key);
  }
  return names;
}

/// Returns the run without what the report's filters took out of its outline.
SavedRun narrowed_to(SavedRun run, const SavedRun& outline) {
  const std::set<std::string> shown = names_in(outline);
  std::erase_if(run.result.cases,
                [&](const CaseResult& entry) { return !shown.contains(entry.id); });
  return run;
}

/// Returns the outline itself, with a warning, if its file can no longer be read.
SavedRun read_again(const SavedRun& outline, SavedRun (*read)(const SavedRun&)) try {
  return read(outline);
} catch (const InputError& error) {
  print_warning("skipped the steps and profiles of {}", error.what());
  return outline;
}

SavedRun read_whole(const SavedRun& outline) { return std::move(read_runs(outline.file).front()); }

/// The files that the page loads when a view needs them.
class Attachments {
 public:
  Attachments(fs::path site, const History& history, const Policy& policy, bool with_logs)
      : site_(std::move(site)),
        runs_(history.runs),
        policy_(policy),
        with_logs_(with_logs),
        first_whole_(first_whole_run(runs_)),
        pairs_(choose_pairs(history, first_whole_)) {
    create_folders(site_ / "runs");
  }

  /// Goes from the newest run back, so that the newest traces are the ones that fit.
  void add_all() {
    for (std::size_t end = runs_.size(); end > 0;) {
      const std::size_t first = read_batch(end);
      std::vector<Json> traces(end - first);
      for (std::size_t index = end; index-- > first;) {
        traces[index - first] = add_traces(index);
        written_.insert(details_name(runs_[index]));
      }
      for_each_in_parallel(traces.size(), [&](std::size_t place) {
        publish_details(first + place, std::move(traces[place]));
      });
      with_steps_.erase(with_steps_.lower_bound(first), with_steps_.end());
      end = first;
    }
  }

  /// Removes the files of an earlier report that this one has no use for.
  void remove_others() const {
    std::error_code absent;
    for (const char* folder : {"runs", "trace"}) {
      for (const fs::directory_entry& entry : fs::directory_iterator(site_ / folder, absent)) {
        const std::string name = entry.path().filename();
        const bool is_ours =
            name.find_first_not_of("0123456789abcdef") == stable_hash("").size() &&
            (name.ends_with(".js") || name.find(".trace.json") != std::string::npos);
        if (is_ours && !written_.contains(fs::path(folder) / name)) fs::remove(entry.path());
      }
    }
  }

 private:
  static fs::path details_name(const SavedRun& run) {
    return fs::path("runs") / (run_key(run) + ".js");
  }

  /// Reads the steps of the runs just before `end`, and of those that they are compared with. It
  /// takes as many runs as fit in kBatchBytes, or one for each thread if that is more, and returns
  /// the index of the first.
  std::size_t read_batch(std::size_t end) {
    std::vector<std::size_t> unread;
    std::uintmax_t bytes = 0;
    const auto need = [&](std::size_t index) {
      if (!with_steps_.try_emplace(index).second) return;
      unread.push_back(index);
      bytes += file_bytes(runs_[index]);
    };
    std::size_t first = end;
    while (first > 0 && (bytes < kBatchBytes || end - first < parallel_threads())) {
      const std::set<std::size_t>& earlier = pairs_[--first];
      if (first >= first_whole_ || !earlier.empty()) need(first);
      std::ranges::for_each(earlier, need);
    }
    for_each_in_parallel(unread.size(), [&](std::size_t place) {
      const SavedRun& outline = runs_[unread[place]];
      SavedSide& side = with_steps_.at(unread[place]);
      side.label = outline.file;
      side.runs.push_back(read_again(outline, read_with_steps));
    });
    return first;
  }

  [[nodiscard]] SavedRun whole_run(std::size_t index) const {
    const SavedRun& run = with_steps_.at(index).runs.front();
    const bool is_profiled = std::ranges::any_of(
        run.result.cases, [](const CaseResult& entry) { return entry.profile.has_value(); });
    return is_profiled ? read_again(run, read_whole) : run;
  }

  /// Writes a run's details as a script, since a page opened from disk may load scripts but not
  /// fetch JSON.
  void publish_details(std::size_t index, Json traces) const {
    const SavedRun& outline = runs_[index];
    const bool is_whole = index >= first_whole_;
    Json details = is_whole ? run_details(narrowed_to(whole_run(index), outline), with_logs_)
                            : run_details(outline, with_logs_);
    details["whole"] = is_whole;
    details["traces"] = std::move(traces);
    Json& comparisons = details["comparisons"] = Json::object();
    for (const std::size_t earlier : pairs_.at(index)) {
      std::set<std::string> shown = names_in(outline);
      shown.merge(names_in(runs_[earlier]));
      comparisons[run_key(runs_[earlier])] =
          pair_json(with_steps_.at(earlier), with_steps_.at(index), policy_, shown);
    }
    publish(site_ / details_name(outline),
            fmt::format("document.currentScript.details = {};\n", dump_line(details)));
  }

  Json add_traces(std::size_t index) {
    // Only a whole run has the processes that tell its files from a later run's in the same folder.
    const SavedRun& run = index >= first_whole_ ? with_steps_.at(index).runs.front() : runs_[index];
    const std::string key = run_key(runs_[index]);
    Json traces = Json::array();
    std::error_code absent;
    if (!fs::is_directory(run.case_folder(""), absent)) return traces;
    const std::set<std::string> shown = names_in(runs_[index]);
    for (const CaseResult& entry : run.result.cases) {
      const fs::path folder = entry.profile && shown.contains(entry.id) ? run.files_of(entry) : "";
      if (folder.empty()) continue;
      for (const bool gzip : {false, true}) {
        const fs::path trace = trace_path(folder, gzip);
        if (!fs::is_regular_file(fs::symlink_status(trace, absent))) continue;
        const std::uintmax_t bytes = fs::file_size(trace);
        const std::string ending = fmt::format("{}.{}", run.time, trace.filename().string());
        Json& json = traces.emplace_back(Json{{"case", entry.id},
                                              {"bytes", bytes},
                                              {"name", fmt::format("{}-{}", entry.id, ending)},
                                              {"path", nullptr}});
        if (trace_bytes_ + bytes > kTraceBytes) continue;
        trace_bytes_ += bytes;
        // Readers of results pass over a folder of this name, should the site be inside the tree.
        const fs::path name =
            fs::path(kTraceFolder) / fmt::format("{}.{}", stable_hash(key + entry.id), ending);
        publish_copy(trace, site_ / name);
        json["path"] = *written_.insert(name).first;
      }
    }
    return traces;
  }

  static void publish_copy(const fs::path& from, const fs::path& to) {
    if (std::error_code absent; fs::equivalent(from, to, absent)) return;
    const fs::path draft = to.parent_path() / ".draft";
    fs::remove(draft);
    link_or_copy(from, draft);
    fs::rename(draft, to);
  }

  fs::path site_;
  const std::vector<SavedRun>& runs_;
  const Policy& policy_;
  bool with_logs_;
  std::size_t first_whole_;
  RunPairs pairs_;
  /// The runs that have been read for a comparison, and whose own turn is still to come.
  std::map<std::size_t, SavedSide> with_steps_;
  std::set<fs::path> written_;
  std::uintmax_t trace_bytes_ = 0;
};

}  // namespace

fs::path write_site(const History& history, const Policy& policy, const std::string& policy_flags,
                    const fs::path& folder, bool with_logs) {
  fs::path page = folder / "index.html";
  if (try_read_file(page).value_or(std::string(kSignature)).find(kSignature) == std::string::npos)
    throw InputError("-o: {} is not a folder that 'userbench report' wrote; name another folder",
                     page.string());
  create_folders(folder);
  // GitHub Pages wants this file, and a second report waits for it.
  const Descriptor lock = lock_file(folder / ".nojekyll");

  // The page comes after all that it links to, and the old page's files go only then.
  Attachments attachments(folder, history, policy, with_logs);
  attachments.add_all();
  write_file(page, page_with(with_tilde(dump_line(page_data(history, policy_flags)))));
  attachments.remove_others();
  return page;
}

}  // namespace userbench
