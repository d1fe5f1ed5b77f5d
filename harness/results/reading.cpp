#include "results/reading.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "base/errors.hpp"
#include "base/json.hpp"
#include "base/text.hpp"
#include "base/units.hpp"
#include "results/documents.hpp"
#include "results/google_benchmark.hpp"
#include "results/torchbench.hpp"
#include "system/console.hpp"

namespace userbench {
namespace {

constexpr std::size_t kTimeDigits = 14;

std::string digits_of(std::string text) {
  std::erase_if(text, [](char c) { return c < '0' || c > '9'; });
  return text;
}

std::string time_in(const std::string& text) {
  const std::string digits = digits_of(text);
  return digits.size() < kTimeDigits ? "" : digits.substr(0, kTimeDigits);
}

SavedRun saved_run(const fs::path& file, Result result) {
  const std::string recorded =
      time_in(field<std::string>(result.environment, "timestamp").value_or(""));
  return {file, std::move(result), recorded.empty() ? time_in(file.stem()) : recorded};
}

/// A process's file has keys such as "latency", with no case before them. When it has none
/// at all, only its name tells it from the summary of a run in which everything failed.
bool is_per_process(const Json& document, const fs::path& file) {
  if (document.contains("cases")) return false;
  const std::set<std::string> bare{"latency", "throughput", "cpu_peak_mem", "p95",
                                   "p99",     "load",       "first_step",   "iter_latencies"};
  const Json& metrics = document.at("metrics");
  return (metrics.empty() && time_in(file.stem()).empty()) ||
         std::ranges::any_of(bare, [&](const std::string& key) { return metrics.contains(key); });
}

std::optional<Result> read_if_run(const fs::path& file) {
  if (file.extension() != ".json" || file.parent_path().filename() == "trace" ||
      file.filename() == "profile.json") {
    return std::nullopt;
  }
  const std::string text = read_file(file);
  const Json document = parse_json(text, file.string());
  if (!document.contains("benchmarks") &&
      (!document.contains("metrics") || is_per_process(document, file)))
    return std::nullopt;
  Result result = parse_result(document, file);
  // Other tools give a run no id, so a copy is known by its content.
  if (result.run_id.empty()) result.run_id = stable_hash(text) + time_in(file.stem());
  return result;
}

/// Of copies of a run, such as its summary and its --json, each case is kept once.
void drop_repeated_cases(std::vector<SavedRun>& runs) {
  std::set<std::pair<std::string, std::string>> finished;
  for (SavedRun& run : runs) {
    Result& result = run.result;
    const bool had_cases = !result.cases.empty();
    const auto was_seen = [&](const std::string& id) {
      return finished.contains({result.run_id, id});
    };
    std::erase_if(result.metrics,
                  [&](const Metric& metric) { return was_seen(metric.info->case_id); });
    std::erase_if(result.cases, [&](const CaseResult& entry) { return was_seen(entry.id); });
    for (const CaseResult& entry : result.cases) {
      if (entry.status != Status::kPending) finished.emplace(result.run_id, entry.id);
    }
    if (had_cases && result.cases.empty()) run.file.clear();
  }
  std::erase_if(runs, [](const SavedRun& run) { return run.file.empty(); });
}

std::vector<SavedRun> read_folder(const fs::path& path, std::vector<fs::path>& damaged) {
  std::vector<SavedRun> runs;
  for (const fs::directory_entry& entry :
       fs::recursive_directory_iterator(path, fs::directory_options::skip_permission_denied)) {
    try {
      if (!entry.is_regular_file()) continue;
      if (std::optional<Result> result = read_if_run(entry.path()))
        runs.push_back(saved_run(entry.path(), std::move(*result)));
    } catch (const InputError& error) {
      print_warning(fmt::format("skipped {}", error.what()));
      damaged.push_back(entry.path());
    }
  }
  // Of runs that began in the same second, the later one's folder took a later name.
  std::ranges::sort(runs, {}, [](const SavedRun& run) {
    return std::tie(run.time, run.result.folder, run.file);
  });
  drop_repeated_cases(runs);
  return runs;
}

}  // namespace

Result parse_result(const Json& document, const std::string& source) {
  if (!document.contains("benchmarks")) {
    Result result = parse_summary(document, source);
    infer_from_keys(result);
    return result;
  }
  try {
    return parse_google_benchmark(document);
  } catch (const std::exception& error) {
    throw InputError(
        fmt::format("{}: damaged Google Benchmark result: {}", source, describe_json_error(error)));
  }
}

Result read_result(const fs::path& file) {
  return parse_result(parse_json(read_file(file), file.string()), file);
}

std::vector<SavedRun> read_runs(const fs::path& path) {
  std::vector<fs::path> damaged;
  return fs::is_directory(path) ? read_folder(path, damaged)
                                : std::vector{saved_run(path, read_result(path))};
}

std::vector<SavedRun> read_runs_named(const std::string& name, const fs::path& results_root) {
  constexpr std::string_view kBefore = "latest~";
  std::optional<std::int64_t> back =
      name.starts_with(kBefore) ? parse_integer(name.substr(kBefore.size())) : std::nullopt;
  if (name == "latest") back = 0;
  if (!back || *back < 0 || fs::exists(name)) {
    std::vector<SavedRun> runs = read_runs(name);
    if (runs.empty()) throw InputError(fmt::format("{}: no results below this folder", name));
    return runs;
  }
  std::vector<fs::path> damaged;
  std::vector<SavedRun> runs =
      fs::is_directory(results_root) ? read_folder(results_root, damaged) : std::vector<SavedRun>{};
  if (*back >= std::ssize(runs)) {
    throw InputError(fmt::format("{}: {} holds {}; name another tree with --results", name,
                                 results_root.string(), format_count(runs.size(), "run")));
  }
  SavedRun& chosen = runs[runs.size() - 1 - static_cast<std::size_t>(*back)];
  for (const fs::path& file : damaged) {
    if (time_in(file.stem()) <= chosen.time) continue;
    throw InputError(fmt::format(
        "{}: the later run {} cannot be read; remove it, or name the files", name, file.string()));
  }
  return {std::move(chosen)};
}

}  // namespace userbench
