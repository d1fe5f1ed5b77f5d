#include "studies/timeit/output.hpp"

#include "base/errors.hpp"
#include "base/text.hpp"
#include "library/counting/function_names.hpp"
#include "library/timer/samples.hpp"
#include "os/console.hpp"
#include "run/workers/remote_worker.hpp"

namespace userbench {
namespace {

constexpr std::ptrdiff_t kFunctionsShown = 10;

TaskSpec task_of(const CaseResult& entry) {
  const auto text = [&](const char* key) {
    return field<std::string>(entry.settings.others, key).value_or("");
  };
  return {.stmt = text("stmt"),
          .setup = text("setup"),
          .global_setup = text("global_setup"),
          .num_threads = static_cast<int>(*entry.settings.threads)};
}

/// A statement that prints does so on each of its many runs.
void relay(const std::string& printed) {
  constexpr std::size_t kMostLines = 10;
  constexpr std::size_t kMostBytes = 2000;
  const std::vector<std::string> lines = split(printed.substr(0, kMostBytes), '\n');
  for (std::size_t index = 0; index < std::min(lines.size(), kMostLines); ++index)
    print_note(printable(lines[index]));
  if (lines.size() > kMostLines || printed.size() > kMostBytes) print_note("...");
}

/// Returns the error without what holds only for a suite: a log that is kept, and --in-process.
std::string reason_of(const CaseResult& entry, const fs::path& log) {
  std::string reason = entry.error;
  if (const std::size_t at = reason.find(log.string()); at != std::string::npos)
    reason.replace(at, log.string().size(), "its output");
  if (const std::size_t at = reason.find(kDebugHint); at != std::string::npos)
    reason.erase(at, kDebugHint.size());
  return reason;
}

/// Lists the largest counts of either sign, for one run.
std::string largest(const FunctionCounts& counts, std::int64_t runs) {
  const FunctionCounts each = counts.transform(brief_name) * (1 / static_cast<double>(runs));
  std::vector<FunctionCount> kept(each.begin(), each.end());
  std::ranges::stable_sort(kept, std::greater{},
                           [](const FunctionCount& entry) { return std::abs(entry.count); });
  kept.resize(std::min<std::size_t>(kept.size(), kFunctionsShown));
  // Inclusive counts print no total, which for these few would mislead.
  return kept.empty() ? "  none\n" : to_string(FunctionCounts(kept, true));
}

}  // namespace

void TimeitOutput::add(const CaseResult& entry, const std::string& label,
                       const std::optional<CallgrindStats>& counts, const fs::path& log) {
  if (entry.status != Status::kOk) {
    report_error(std::runtime_error(fmt::format("{}: {}", entry.id, reason_of(entry, log))));
    return;
  }
  relay(try_read_file(log).value_or(""));
  TaskSpec task = task_of(entry);
  if (has_labels_) task.label = label;
  if (counts) {
    counted_.emplace_back(*counts).task_spec = std::move(task);
  } else {
    timed_.emplace_back(measurement_of(entry)).task_spec = std::move(task);
  }
}

std::string TimeitOutput::text() const {
  if (timed_.empty()) return counts_text();
  if (timed_.size() == 1) {
    const std::string text = to_string(timed_.front());
    return text.substr(0, timed_.front().has_warnings() ? text.rfind("  WARNING") : text.size());
  }
  std::vector<Measurement> rows = timed_;
  for (Measurement& row : rows) {
    row.task_spec.sub_label = std::exchange(row.task_spec.label, "");
    row.task_spec.description = "median";
  }
  return Compare(rows).highlight_warnings().table();
}

std::string TimeitOutput::counts_text() const {
  std::vector<std::string> sections;
  for (const CallgrindStats& stats : counted_) {
    const bool is_first = sections.empty();
    sections.push_back(fmt::format(
        "{}\n{}, in one run:\n{}", to_string(stats),
        is_first ? "The busiest functions" : "The largest differences from the first",
        largest(is_first ? stats.stats() : stats.delta(counted_.front()), stats.number_per_run)));
  }
  return join(sections, "\n");
}

}  // namespace userbench
