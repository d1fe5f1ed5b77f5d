#include "results/tree/run_store.hpp"

#include "base/encoding.hpp"
#include "base/errors.hpp"
#include "base/text.hpp"
#include "os/console.hpp"
#include "os/files/destinations.hpp"
#include "os/files/input_file.hpp"
#include "os/files/locks.hpp"
#include "os/time/utc.hpp"
#include "results/documents.hpp"
#include "results/tree/journal.hpp"

namespace userbench {
namespace {

/// `folder` spelt so that it has a name and a parent, which "out/" and "." do not.
fs::path with_own_name(fs::path folder) {
  folder = folder.lexically_normal();
  if (!folder.has_filename()) folder = folder.parent_path();
  return folder.filename() == "." || folder.filename() == ".." ? fs::canonical(folder) : folder;
}

/// Returns enough of a file to tell what it is.
std::string start_of(const fs::path& file) {
  std::string start(4096, '\0');
  constexpr std::uint64_t kAnySize = std::numeric_limits<std::uint64_t>::max();
  start.resize(fs::is_regular_file(file) ? InputFile(file, "", kAnySize).read(start) : 0);
  return std::string(trim(decode_text(start)));
}

/// One destination failing must not keep the result from the others.
template <class Write>
bool attempt(const Write& write) {
  try {
    write();
    return true;
  } catch (const InputError& error) {
    report_error(error);
    return false;
  }
}

}  // namespace

fs::path earlier_copy(const fs::path& folder, int number) {
  return fmt::format("{}~{}", folder.string(), number);
}

fs::path process_file_name(int pid) { return fmt::format("metrics-{}.json", pid); }

CaseFiles::CaseFiles(fs::path folder) : folder_(std::move(folder)) {
  for (int copy = 1; fs::exists(folder_); ++copy) {
    const fs::path earlier = earlier_copy(folder_, copy);
    if (fs::exists(earlier)) continue;
    fs::rename(folder_, earlier);
    print_note("Moved an earlier run's {} to {}", folder_.string(), earlier.string());
  }
  create_folders(folder_);
}

fs::path trace_path(const fs::path& folder, bool gzip) {
  return folder / kTraceFolder / (gzip ? "trace.json.gz" : "trace.json");
}

fs::path CaseFiles::prepare_trace(bool gzip) const {
  create_folders(folder_ / kTraceFolder);
  return fs::absolute(trace_path(folder_, gzip));
}

void CaseFiles::save_process(const Result& run, int pid, const std::vector<Metric>& metrics) const {
  write_file(folder_ / process_file_name(pid), process_document(run, metrics));
}

void CaseFiles::save_profile(const Profile& profile, TableView view) const {
  write_file(folder_ / kProfileName, versioned_document(arranged(profile, view)));
  view.rows = kAllRows;
  write_file(folder_ / "profile.txt", render_profile(profile, view));
}

RunStore::RunStore(Destination destination, const Naming& naming,
                   const std::function<std::string(const std::string&)>& document,
                   const std::function<void(const fs::path&)>& fill)
    : destination_(std::move(destination)) {
  check_json_copy();
  std::string first;
  try {
    for (std::time_t second = naming.started;; ++second) {
      if (!choose_paths(naming, second)) continue;
      if (fill) fill(run_folder_);
      first = document(run_folder_.filename());
      AtomicFile summary(summary_path_);
      summary.write(first);
      if (summary.commit_if_new()) break;
    }
  } catch (const std::exception& error) {
    throw InputError("{}; name a writable folder with {}", error.what(),
                     destination_.run_folder.empty() ? "--results" : "-o");
  }
  claim_ = claim_folder(run_folder_);
  if (has_json_file()) write_file(destination_.json, first);
}

RunStore::RunStore(Destination destination, fs::path summary_path, fs::path run_folder)
    : destination_(std::move(destination)),
      run_folder_(std::move(run_folder)),
      summary_path_(std::move(summary_path)) {
  // The copy that the run made before it was interrupted may have been read, and is ours.
  if (start_of(destination_.json).find(run_folder_.filename()) == std::string::npos)
    check_json_copy();
  require_writable(summary_path_);
  create_folders(run_folder_);
  claim_ = claim_folder(run_folder_);
}

bool RunStore::choose_paths(const Naming& naming, std::time_t second) {
  const std::string stamp = compact_utc(second);
  const bool is_in_tree = destination_.run_folder.empty();
  if (is_in_tree) {
    create_folders(destination_.root / naming.suite);
    run_folder_ = destination_.root / naming.suite / fmt::format("{}-{}", naming.suite, stamp);
  } else {
    require_writable(destination_.run_folder / "log.txt");
    run_folder_ = with_own_name(destination_.run_folder);
  }
  summary_path_ = run_folder_.parent_path() / fmt::format("{}-{}.json", naming.prefix, stamp);
  if (fs::exists(summary_path_)) return false;
  require_writable(summary_path_);
  // Of two commands that start together, only one can make the folder.
  return !is_in_tree || (!fs::exists(run_folder_) && fs::create_directory(run_folder_));
}

void RunStore::check_json_copy() {
  if (destination_.json.empty() || destination_.json_to_stdout()) return;
  check_json_destination(destination_.json);
  const std::string old = start_of(destination_.json);
  const auto has = [&](const char* key) { return old.find(key) != std::string::npos; };
  const bool is_result = has(R"("schema_version")") && (has(R"("run_id")") || has(R"("environ")"));
  writes_json_last_ = is_stream(destination_.json) || (!old.empty() && !is_result);
}

bool RunStore::has_json_file() const {
  return !destination_.json.empty() && !destination_.json_to_stdout() && !writes_json_last_;
}

bool RunStore::for_each_copy(const std::function<void(const fs::path&)>& write) const {
  const bool has_summary = attempt([&] { write(summary_path_); });
  return (!has_json_file() || attempt([&] { write(destination_.json); })) && has_summary;
}

void RunStore::save(const std::string& document) {
  saved_ = for_each_copy([&](const fs::path& file) {
    write_file(file, document);
    remove_journal(file);
  });
}

bool RunStore::add_to_journal(const std::string& line) {
  // After a failed write the journal may end in half a line, so only a whole summary will do.
  saved_ = saved_ && for_each_copy([&](const fs::path& file) { append_to_journal(file, line); });
  return saved_;
}

bool RunStore::deliver(const std::string& text, const std::string& document) const {
  const bool printed =
      attempt([&] { print_result(destination_.json_to_stdout() ? document : text); });
  const bool copied =
      !writes_json_last_ || attempt([&] { write_report(destination_.json, "--json", document); });
  return printed && copied && saved_;
}

void check_json_destination(const fs::path& file, std::string_view flag) {
  require_report_destination(file, flag);
  if (const std::string old = start_of(file); !old.empty() && old.front() != '{')
    throw InputError("{}: {} holds something that is not a result; name another file", flag,
                     file.string());
}

}  // namespace userbench
