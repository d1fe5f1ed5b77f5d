#include "present/dashboard/run_details.hpp"

#include <fstream>

#include "base/text.hpp"
#include "os/process/secrets.hpp"
#include "present/dashboard/cells.hpp"
#include "present/dashboard/profile_details.hpp"
#include "present/result/loads.hpp"
#include "present/result/text.hpp"
#include "results/metrics.hpp"

namespace userbench {
namespace {

/// Returns the last lines of a failed case's log, which is where the reason is.
std::string end_of_log(const SavedRun& run, const CaseResult& entry) {
  constexpr std::uintmax_t kMostBytes = 8000;
  if (entry.status == Status::kOk || entry.status == Status::kUnsupported) return "";
  const fs::path folder = run.files_of(entry);
  const fs::path file = folder / "log.txt";
  std::error_code absent;
  // A link in a downloaded tree could publish any file of this machine.
  if (folder.empty() || !fs::is_regular_file(fs::symlink_status(file, absent))) return "";
  const std::uintmax_t size = fs::file_size(file);
  std::string end(std::min(size, kMostBytes), '\0');
  std::ifstream(file)
      .seekg(static_cast<std::streamoff>(size - end.size()))
      .read(end.data(), std::ssize(end));
  // The cut may have halved a secret, so the first line goes, or the first half of a very long one.
  end = Secrets().hide(end);
  return size > kMostBytes ? end.substr(std::min(end.find('\n'), end.size() / 2) + 1) : end;
}

Json case_json(const SavedRun& run, const CaseResult& entry, bool with_log) {
  const bool takes_profile =
      run.result.producer == Producer::kUserbench && !entry.settings.test.empty();
  return {
      {"id", entry.id},
      {"status", to_string(entry.status)},
      {"error", entry.error},
      {"log", with_log ? end_of_log(run, entry) : ""},
      {"warnings", entry.warnings},
      {"notes", notes_on(entry)},
      {"command", entry.command},
      {"settings", entry.settings},
      {"metrics", cells_json(metrics_table({&entry, 1}))},
      {"steps", mapped(entry.steps_ms(), rounded_for_chart)},
      {"median", metric_kind(quantity::kLatency).of(entry)},
      {"takes_profile", takes_profile},
      {"profile", entry.profile && !entry.profile->rows.empty() ? profile_details(run.result, entry)
                                                                : Json()}};
}

}  // namespace

Json run_details(const SavedRun& run, bool with_logs) {
  const Result& result = run.result;
  const bool has_processes =
      std::ranges::any_of(result.cases, [](const CaseResult& entry) { return entry.was_timed(); });
  // A race's figures come from its turns with the reference, and are in its entries' metrics.
  return {{"table", has_processes && !result.race ? cells_json(cases_table(result)) : Json()},
          {"curves", load_curves(result)},
          {"best", describe_best_capacity(result)},
          {"cases", mapped(result.cases, [&](const CaseResult& entry) {
             return case_json(run, entry, with_logs);
           })}};
}

}  // namespace userbench
