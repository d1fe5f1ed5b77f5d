#include "present/dashboard/site.hpp"

#include <boost/algorithm/string/replace.hpp>

#include "base/errors.hpp"
#include "base/json.hpp"
#include "base/text.hpp"
#include "os/console.hpp"
#include "present/dashboard/page_data.hpp"
#include "results/tree/outline.hpp"
#include "results/tree/result_file.hpp"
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
constexpr std::size_t kDetailBytes = 200'000'000;

std::string page_with(const std::string& json) {
  // With no "<" in it, no name can end the script element that holds it.
  const std::string data = boost::replace_all_copy(json, "<", "\\u003c");
  return boost::replace_first_copy(std::string(kPage), kDataSlot, data);
}

/// Returns the cases without profiles, in the form of a summary's `cases`.
std::string brief_cases(const Result& result) {
  Json cases = Json::array();
  for (const CaseResult& entry : result.cases) {
    Json& json = cases.emplace_back(Json::object());
    json["id"] = entry.id;
    json["status"] = to_string(entry.status);
    json["error"] = entry.error;
    json["command"] = entry.command;
    if (!entry.processes.empty()) json["processes"][0]["steps_ms"] = entry.steps_ms();
  }
  return dump_line(cases);
}

std::string whole_cases(const SavedRun& run) {
  return run.result.producer == Producer::kUserbench
             ? cases_text(read_result_text(run.file), run.file.string())
             : brief_cases(read_result(run.file));
}

/// The files that the page loads when a view needs them.
class Attachments {
 public:
  explicit Attachments(fs::path site) : site_(std::move(site)) { create_folders(site_ / "runs"); }

  /// Writes a run's details as a script, since a page opened from disk may load scripts but not
  /// fetch JSON.
  void add(const SavedRun& run) {
    std::string cases;
    try {
      if (detail_bytes_ < kDetailBytes) cases = whole_cases(run);
    } catch (const InputError& error) {
      print_warning("skipped the steps and profiles of {}", error.what());
    }
    detail_bytes_ += cases.size();
    const fs::path name = fs::path("runs") / (run_key(run) + ".js");
    write_file_quickly(
        site_ / name,
        fmt::format("document.currentScript.details = {{whole: {}, cases: {}, traces: {}}};\n",
                    !cases.empty(), cases.empty() ? brief_cases(run.result) : cases,
                    dump_line(add_traces(run))));
    written_.insert(name);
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
  Json add_traces(const SavedRun& run) {
    Json traces = Json::array();
    std::error_code absent;
    if (!fs::is_directory(run.case_folder(""), absent)) return traces;
    for (const CaseResult& entry : run.result.cases) {
      const fs::path folder = run.case_folder(entry.id);
      if (!entry.profile || folder.empty()) continue;
      for (const bool gzip : {false, true}) {
        const fs::path trace = trace_path(folder, gzip);
        if (!fs::is_regular_file(fs::symlink_status(trace, absent))) continue;
        const std::uintmax_t bytes = fs::file_size(trace);
        Json& json =
            traces.emplace_back(Json{{"case", entry.id}, {"bytes", bytes}, {"path", nullptr}});
        if (trace_bytes_ + bytes > kTraceBytes) continue;
        trace_bytes_ += bytes;
        // Readers of results pass over a folder of this name, should the site be inside the tree.
        const fs::path name =
            fs::path(kTraceFolder) /
            fmt::format("{}.{}", stable_hash(run_key(run) + entry.id), trace.filename().string());
        fs::remove(site_ / name);
        link_or_copy(trace, site_ / name);
        json["path"] = *written_.insert(name).first;
      }
    }
    return traces;
  }

  fs::path site_;
  std::set<fs::path> written_;
  std::uintmax_t trace_bytes_ = 0;
  std::size_t detail_bytes_ = 0;
};

}  // namespace

fs::path write_site(const History& history, const fs::path& folder) {
  fs::path page = folder / "index.html";
  if (try_read_file(page).value_or(std::string(kSignature)).find(kSignature) == std::string::npos)
    throw InputError("-o: {} is not a report of ours; name another folder", page.string());
  create_folders(folder);
  write_file(page, page_with(dump_line(page_data(history))));
  write_file_quickly(folder / ".nojekyll", "");

  Attachments attachments(folder);
  for (const SavedRun& run : history.runs | std::views::reverse) attachments.add(run);
  attachments.remove_others();
  return page;
}

}  // namespace userbench
