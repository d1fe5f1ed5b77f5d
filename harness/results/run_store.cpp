#include "results/run_store.hpp"

#include <fmt/format.h>

#include <array>
#include <random>

#include "base/errors.hpp"
#include "results/documents.hpp"
#include "system/console.hpp"

namespace userbench {
namespace {

std::string format_utc(std::time_t time, const char* format) {
  std::tm parts{};
  gmtime_r(&time, &parts);
  std::array<char, 32> text{};
  return {text.data(), std::strftime(text.data(), text.size(), format, &parts)};
}

std::string random_id() {
  std::random_device source;
  return fmt::format("{:08x}{:08x}", source(), source());
}

/// `folder` spelt so that it has a name and a parent, which "out/" and "." do not.
fs::path with_own_name(fs::path folder) {
  folder = folder.lexically_normal();
  if (!folder.has_filename()) folder = folder.parent_path();
  return folder.filename() == "." || folder.filename() == ".." ? fs::canonical(folder) : folder;
}

void require_writable(const fs::path& file) {
  if (fs::is_directory(file)) throw InputError(fmt::format("{} is a folder", file.string()));
  create_folders(file.parent_path());
  const AtomicFile never_committed(file);
}

}  // namespace

CaseFiles::CaseFiles(fs::path folder) : folder_(std::move(folder)) {
  for (int copy = 1; fs::exists(folder_); ++copy) {
    const fs::path earlier = fmt::format("{}~{}", folder_.string(), copy);
    if (fs::exists(earlier)) continue;
    fs::rename(folder_, earlier);
    print_note(fmt::format("Moved an earlier run's {} to {}", folder_.string(), earlier.string()));
  }
  create_folders(folder_);
}

fs::path CaseFiles::prepare_trace() const {
  create_folders(folder_ / "trace");
  return fs::absolute(folder_ / "trace" / "trace.json");
}

void CaseFiles::save_process(const Result& run, int pid, const std::vector<Metric>& metrics) const {
  write_file(folder_ / fmt::format("metrics-{}.json", pid), process_document(run, metrics));
}

void CaseFiles::save_profile(Profile profile, const TableView& view) const {
  sort_rows(profile.rows, view.sort_by);
  write_file(folder_ / "profile.json", profile_document(profile));
  write_file(folder_ / "profile.txt",
             render_profile(profile, {.sort_by = view.sort_by, .rows = kAllRows}));
}

RunStore::RunStore(Destination destination, Result& result, std::time_t started)
    : destination_(std::move(destination)) {
  try {
    if (has_json_file()) require_writable(destination_.json);
  } catch (const std::exception& error) {
    throw InputError(fmt::format("--json: {}; name a file that can be written", error.what()));
  }
  result.run_id = random_id();
  result.environment["timestamp"] = format_utc(started, "%FT%TZ");
  try {
    for (std::time_t second = started; !claim(result, second);) ++second;
  } catch (const std::exception& error) {
    throw InputError(fmt::format("{}; name a writable folder with {}", error.what(),
                                 destination_.run_folder.empty() ? "--results" : "-o"));
  }
  if (has_json_file()) write_file(destination_.json, summary_document(result));
}

bool RunStore::claim(Result& result, std::time_t second) {
  const std::string stamp = format_utc(second, "%Y%m%d%H%M%S");
  if (destination_.run_folder.empty()) {
    create_folders(destination_.root / result.name);
    run_folder_ = destination_.root / result.name / fmt::format("{}-{}", result.name, stamp);
    if (fs::exists(run_folder_)) return false;
  } else {
    require_writable(destination_.run_folder / "log.txt");
    run_folder_ = with_own_name(destination_.run_folder);
  }
  summary_path_ = run_folder_.parent_path() / fmt::format("metrics-{}.json", stamp);
  result.folder = run_folder_.filename();

  AtomicFile summary(summary_path_);
  summary.write(summary_document(result));
  if (!summary.commit_if_new()) return false;
  create_folders(run_folder_);
  return true;
}

bool RunStore::has_json_file() const {
  return !destination_.json.empty() && !destination_.json_to_stdout() &&
         !is_stream(destination_.json);
}

void RunStore::save(const Result& result) const {
  const std::string document = summary_document(result);
  // One destination failing must not keep the result from the other.
  Problems problems;
  problems.attempt([&] { write_file(summary_path_, document); });
  if (has_json_file()) problems.attempt([&] { write_file(destination_.json, document); });
  problems.throw_if_any();
}

void RunStore::save_to_stream(const Result& result) const {
  if (destination_.json_to_stdout()) {
    print_result(summary_document(result));
  } else if (is_stream(destination_.json)) {
    write_file(destination_.json, summary_document(result));
  }
}

}  // namespace userbench
