#include <cmath>
#include <map>

#include "base/text.hpp"
#include "library/timer/libtorch.hpp"
#include "library/timer/samples.hpp"
#include "os/machine/machine.hpp"
#include "results/documents.hpp"
#include "results/metrics.hpp"
#include "results/new_run.hpp"
#include "userbench/timer.hpp"

namespace userbench {
namespace {

std::string id_of(const TaskSpec& task) {
  std::vector<std::string> parts{
      task.label.empty() ? join(split(task.stmt, '\n'), " ") : task.label, task.sub_label,
      task.description, task.env};
  std::erase(parts, "");
  if (parts.empty()) parts = {"unnamed"};
  if (task.num_threads != 1) parts.push_back("threads=" + std::to_string(task.num_threads));
  return printable(join(parts, "-"));
}

/// Tasks whose names are alike are told apart by a hash of their code, whatever their order.
void make_ids_unique(std::vector<CaseResult>& cases) {
  std::map<std::string, int> uses;
  for (const CaseResult& entry : cases) ++uses[entry.id];
  for (CaseResult& entry : cases) {
    if (uses.at(entry.id) == 1) continue;
    std::string text;
    for (const auto& [key, value] : entry.settings.saved())
      text += key + '=' + to_text(value) + '\n';
    entry.id += '-' + stable_hash(stable_hash(text)).substr(0, 8);
  }
}

}  // namespace

void save_results(const std::filesystem::path& file, const std::string& suite,
                  const std::vector<Measurement>& measurements,
                  const std::vector<CallgrindStats>& counts) {
  Result result{.name = suite, .run_id = new_run_id(), .environment = describe_new_run({})};
  result.environment.merge(describe_loaded_libtorch());
  result.environment.merge(describe_process());

  std::map<TaskSpec, std::size_t> positions;
  const auto case_of = [&](const TaskSpec& task) -> CaseResult& {
    const auto [position, is_new] = positions.emplace(task, result.cases.size());
    if (is_new)
      result.cases.push_back(
          {.id = id_of(task), .status = Status::kOk, .settings = settings_of(task)});
    return result.cases[position->second];
  };
  for (const Measurement& measurement : measurements) {
    if (measurement.raw_times.empty()) continue;
    CaseResult& entry = case_of(measurement.task_spec);
    ProcessSamples samples = samples_of(measurement);
    if (std::ranges::all_of(samples.steps_ms, [](double ms) { return std::isfinite(ms); })) {
      entry.processes.push_back(std::move(samples));
    } else {
      entry.status = Status::kFailed;
      entry.error = "a measurement holds a time that is not a finite number";
    }
  }
  for (const CallgrindStats& stats : counts)
    case_of(stats.task_spec).processes.push_back(samples_of(stats));

  make_ids_unique(result.cases);
  for (CaseResult& entry : result.cases) {
    if (entry.processes.empty()) continue;
    entry.warnings = measurement_of(entry).warnings();
    entry.metrics = case_metrics(entry, {});
  }
  require_writable(file);
  write_file(file, summary_document(result));
}

}  // namespace userbench
