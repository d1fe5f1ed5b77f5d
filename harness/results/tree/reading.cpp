#include "results/tree/reading.hpp"

#include "base/errors.hpp"
#include "base/json.hpp"
#include "base/text.hpp"
#include "base/units.hpp"
#include "os/console.hpp"
#include "os/files/destinations.hpp"
#include "os/process/parallel.hpp"
#include "os/time/utc.hpp"
#include "results/documents.hpp"
#include "results/members.hpp"
#include "results/other_tools/google_benchmark.hpp"
#include "results/other_tools/timed_runs.hpp"
#include "results/tree/parsing.hpp"
#include "results/tree/repeated_runs.hpp"
#include "results/tree/result_file.hpp"
#include "results/tree/run_store.hpp"

namespace userbench {
namespace {

enum class Detail : std::uint8_t { kWhole, kWithSteps, kOutline };

SavedRun saved_run(const fs::path& file, Result result, Detail detail = Detail::kWhole) {
  note_input(file);
  const std::string recorded =
      utc_in(field<std::string>(result.environment, "timestamp").value_or(""));
  return {file, std::move(result), recorded.empty() ? time_in(file.stem()) : recorded,
          detail == Detail::kWhole};
}

/// A process's file has keys such as "latency", with no case before them. When it has none
/// at all, only its name tells it from the summary of a run in which everything failed.
bool is_per_process(const Json& document, const fs::path& file) {
  if (document.contains("cases")) return false;
  static const std::set<std::string> bare{
      "latency", "throughput", "cpu_peak_mem",   "p95",         "p99",
      "load",    "first_step", "iter_latencies", "instructions"};
  const Json& metrics = document.at("metrics");
  return (metrics.empty() && time_in(file.stem()).empty()) ||
         std::ranges::any_of(bare, [&](const std::string& key) { return metrics.contains(key); });
}

struct OtherTool {
  const char* name;
  Result (*parse)(const Json& document);
};

/// TorchBench is not among them, as its files have our own form.
std::optional<OtherTool> tool_that_wrote(const Json& document) {
  if (document.contains("benchmarks")) {
    return document.contains("machine_info")
               ? OtherTool{"pytest-benchmark", parse_pytest_benchmark}
               : OtherTool{"Google Benchmark", parse_google_benchmark};
  }
  const Json& results = member_or_null(document, "results");
  if (results.is_array() && !results.empty() && results.front().contains("command"))
    return OtherTool{"hyperfine", parse_hyperfine};
  return std::nullopt;
}

Result parse_any_tools(const Json& document, const std::string& source) {
  const std::optional<OtherTool> tool = tool_that_wrote(document);
  if (!tool) return parse_summary(document, source);
  Result result;
  try {
    result = tool->parse(document);
  } catch (const std::exception& error) {
    throw InputError("{}: damaged {} result: {}", source, tool->name, describe_json_error(error));
  }
  if (result.cases.empty())
    throw InputError("{}: has no times, as a result of {} would", source, tool->name);
  return result;
}

std::optional<Result> read_if_run(const fs::path& file, Detail detail) {
  if (lowercase(file.extension().string()) != ".json" ||
      file.parent_path().filename() == kTraceFolder || file.filename() == kProfileName ||
      file.filename() == kNativeReportName) {
    return std::nullopt;
  }
  const std::string text = read_result_text(file);
  const Json document = tidied(detail == Detail::kWhole ? parse_result_text(text, file.string())
                                                        : parse_outline(text, file.string()));
  // A later format need not have the keys by which we know a run.
  if (document.contains("run_id")) require_known_schema(document, file);
  if (!tool_that_wrote(document) &&
      (!document.contains("metrics") || is_per_process(document, file)))
    return std::nullopt;
  Result result = parse_result(document, file);
  // Other tools give a run no id, so a copy is known by its content.
  if (result.run_id.empty()) result.run_id = stable_hash(text) + time_in(file.stem());
  if (detail == Detail::kOutline) {
    for (CaseResult& entry : result.cases) {
      entry.processes = std::vector<ProcessSamples>();
      for (Metric& metric : entry.metrics) metric.samples.reset();
    }
  }
  return result;
}

/// "cpu-<time>" beside "metrics-<time>.json" holds that run's many small files, and no other run.
bool is_run_folder(const fs::path& folder) {
  const std::string name = folder.filename();
  const std::string prefix = folder.parent_path().filename().string() + '-';
  std::error_code unreadable;
  return name.starts_with(prefix) &&
         fs::exists(
             folder.parent_path() / fmt::format("metrics-{}.json", name.substr(prefix.size())),
             unreadable);
}

std::vector<fs::path> files_below(const fs::path& path) {
  std::vector<fs::path> files;
  fs::recursive_directory_iterator walk(path, fs::directory_options::skip_permission_denied);
  for (; walk != end(walk); ++walk) {
    const fs::path& found = walk->path();
    if (walk->is_directory() && (found.filename() == ".git" || is_run_folder(found)))
      walk.disable_recursion_pending();
    if (walk->is_regular_file()) files.push_back(found);
  }
  return files;
}

SavedTree read_folder(const fs::path& path, Detail detail = Detail::kWhole) {
  const std::vector<fs::path> files = files_below(path);
  SavedTree tree{.path = path, .runs = std::vector<SavedRun>(files.size())};
  std::vector<SavedRun>& runs = tree.runs;
  std::vector<std::string> errors(files.size());
  for_each_in_parallel(files.size(), [&](std::size_t index) {
    try {
      if (std::optional<Result> result = read_if_run(files[index], detail))
        runs[index] = saved_run(files[index], std::move(*result), detail);
    } catch (const InputError& error) {
      errors[index] = error.what();
    }
  });
  for (std::size_t index = 0; index < files.size(); ++index) {
    if (files[index].filename().string().starts_with("comparison-")) ++tree.comparisons;
    if (errors[index].empty()) continue;
    print_warning("skipped " + errors[index]);
    tree.skipped.push_back(files[index]);
  }
  std::erase_if(runs, [](const SavedRun& run) { return run.file.empty(); });
  // When runs began in the same second, the later one took a later folder name.
  std::ranges::sort(runs, {}, [](const SavedRun& run) {
    return std::tie(run.time, run.result.folder, run.file);
  });
  drop_repeated_runs(runs);
  return tree;
}

}  // namespace

fs::path SavedRun::case_folder(const std::string& id) const {
  const fs::path inside = fs::path(result.folder) / id;
  // A result may come from anywhere, so it must not point out of its own tree.
  const auto leads_away = [](const fs::path& part) {
    return part == "." || part == ".." || part.native() != printable(part.native());
  };
  const bool is_inside =
      !result.folder.empty() && inside.is_relative() && std::ranges::none_of(inside, leads_away);
  return is_inside ? file.parent_path() / inside : fs::path();
}

fs::path SavedRun::files_of(const CaseResult& entry) const {
  fs::path newest = case_folder(entry.id);
  if (newest.empty() || entry.processes.empty()) return newest;
  const fs::path own = process_file_name(entry.processes.front().pid);
  std::error_code absent;
  for (int copy = 1; !fs::exists(newest / own, absent); ++copy) {
    fs::path earlier = earlier_copy(newest, copy);
    if (!fs::exists(earlier, absent)) break;
    if (fs::exists(earlier / own, absent)) return earlier;
  }
  return newest;
}

Result parse_result(const Json& document, const std::string& source) {
  const bool lists_events = document.is_array() && !document.empty() && document[0].contains("ph");
  if (lists_events || document.contains("traceEvents") || document.contains("traceevents"))
    throw InputError("{0} is a trace, not a result; read it with 'userbench trace table {0}'",
                     source);
  try {
    return parse_any_tools(document, source);
  } catch (const InputError&) {
    require_numbers(document, source);  // which knows the line
    throw;
  }
}

Result read_result(const fs::path& file) { return parse_result(read_document(file), file); }

std::vector<SavedRun> read_runs(const fs::path& path) {
  return fs::is_directory(path) ? read_folder(path).runs
                                : std::vector{saved_run(path, read_result(path))};
}

SavedTree read_run_outlines(const fs::path& path) {
  return fs::is_directory(path) ? read_folder(path, Detail::kOutline)
                                : SavedTree{path, read_runs(path)};
}

SavedRun read_with_steps(const SavedRun& outline) {
  const Json document =
      tidied(parse_without_profiles(read_result_text(outline.file), outline.file.string()));
  return saved_run(outline.file, parse_result(document, outline.file), Detail::kWithSteps);
}

ProfilesByCase read_profiles(const SavedRun& run, const std::set<std::string>& case_ids) try {
  Result result = parse_summary(
      tidied(parse_outline(read_result_text(run.file), run.file.string(), case_ids)), run.file);
  ProfilesByCase profiles;
  for (CaseResult& entry : result.cases)
    if (entry.profile && case_ids.contains(entry.id))
      profiles[entry.id] = std::move(*entry.profile);
  return profiles;
} catch (const InputError& error) {
  print_warning("skipped the profiles in {}", error.what());
  return {};
}

std::vector<SavedRun> read_runs_named(const std::string& name, const fs::path& results_root) {
  constexpr std::string_view kBefore = "latest~";
  std::optional<std::int64_t> back =
      name.starts_with(kBefore) ? parse_integer(name.substr(kBefore.size())) : std::nullopt;
  if (name == "latest") back = 0;
  if (!back || *back < 0 || fs::exists(name)) {
    std::vector<SavedRun> runs = read_runs(name);
    if (runs.empty()) throw InputError("{}: no results below this folder", name);
    return runs;
  }
  SavedTree tree = fs::is_directory(results_root) ? read_folder(results_root) : SavedTree{};
  std::vector<SavedRun>& runs = tree.runs;
  const std::string suite = runs.empty() ? "" : runs.back().result.name;
  const bool has_others =
      std::erase_if(runs, [&](const SavedRun& run) { return run.result.name != suite; }) > 0;
  if (*back >= std::ssize(runs)) {
    throw InputError("{}: {} holds {}{}; name another tree with --results", name,
                     results_root.string(), format_count(runs.size(), "run"),
                     has_others ? " of the latest suite, " + suite : "");
  }
  SavedRun& chosen = runs[runs.size() - 1 - static_cast<std::size_t>(*back)];
  for (const fs::path& file : tree.skipped) {
    if (time_in(file.stem()) <= chosen.time) continue;
    throw InputError("{}: the later run {} cannot be read; remove it, or name the files", name,
                     file.string());
  }
  return {std::move(chosen)};
}

fs::path file_named(const std::string& name, const fs::path& results_root) {
  if (fs::is_directory(name))
    throw InputError("{0} is a folder; name a file, or use 'latest --results {0}'", name);
  return fs::exists(name) ? fs::path(name) : read_runs_named(name, results_root).front().file;
}

}  // namespace userbench
