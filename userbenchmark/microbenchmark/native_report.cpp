#include "userbenchmark/microbenchmark/native_report.hpp"

#include <algorithm>

#include "base/json.hpp"
#include "base/units.hpp"
#include "os/console.hpp"
#include "os/process/presence.hpp"
#include "results/documents.hpp"
#include "results/microbenchmarks.hpp"
#include "run/case_loop.hpp"
#include "run/progress.hpp"
#include "run/run_record.hpp"
#include "userbenchmark/microbenchmark/driver.hpp"

namespace userbench {
namespace {

/// Google Benchmark's JSON from every process, as one of its own programs would have written it.
class NativeReport {
 public:
  explicit NativeReport(fs::path file) : file_(std::move(file)) {}

  void add(const std::string& text, const std::string& copy) {
    Json part = parse_json(text, "Google Benchmark's report");
    part["context"].erase("host_name");
    if (whole_.is_null()) whole_ = {{"context", part["context"]}, {"benchmarks", Json::array()}};
    Json& entries = whole_["benchmarks"];
    const int family = entries.empty() ? 0 : entries.back().value("family_index", 0) + 1;
    for (Json& entry : part["benchmarks"]) {
      entry["family_index"] = family;
      entries.push_back(entry);
    }
    write_file(file_, dump_document(whole_));
    if (!copy.empty()) write_file(copy, dump_document(whole_));
  }

  /// For a run that is resumed.
  void take_up() {
    if (const std::optional<std::string> text = try_read_file(file_))
      whole_ = parse_json(*text, file_.string());
  }

  void mention() const {
    if (!whole_.is_null()) print_note("Google Benchmark's JSON: " + file_.string());
  }

 private:
  fs::path file_;
  Json whole_;
};

void save_processes(const CaseFiles& files, const Result& result, const CaseResult& entry) {
  for (const ProcessSamples& process : entry.processes) {
    const CaseResult alone{.status = entry.status, .processes = {process}};
    files.save_process(result, process.pid, microbenchmark_metrics(alone, ""));
  }
}

std::string headline(const CaseResult& entry) {
  const std::vector<Metric> metrics = microbenchmark_metrics(entry, "");
  if (metrics.empty()) return std::string(to_string(entry.status));
  return format_quantity(std::get<double>(metrics.front().value), metrics.front().info->unit) +
         " a run";
}

int run_microbenchmarks(const Plan& plan, const InstancesFactory& start) {
  catch_stop_signals();
  announce_measuring();
  CaseRunner runner(plan, start);
  if (const std::string& copy = plan.cases.front().method->out; !copy.empty())
    check_json_destination(copy, "--benchmark_out");
  Result result = starting_result(plan);
  RunStore store = open_store(plan, result);
  NativeReport native(store.run_folder() / kNativeReportName);
  if (!plan.resumes.empty()) native.take_up();

  for (std::size_t index = 0; index < plan.cases.size() && !stop_signal(); ++index) {
    const PlannedCase& planned = plan.cases[index];
    CaseResult& entry = *std::ranges::find(result.cases, planned.id, &CaseResult::id);
    Progress progress(planned.id, index + 1, plan.cases.size());
    progress.update("measuring", 0);
    const Outcome saving = outcome_of([&] {
      const CaseFiles files = store.open_case(planned.id);
      const ToolOutput output = runner.run(planned, files.log(), result);
      if (entry.status == Status::kOk) save_processes(files, result, entry);
      if (output.counts) write_file(files.folder() / "callgrind.out", output.counts->callgrind_out);
      for (const std::string& report : output.native) native.add(report, planned.method->out);
    });
    if (saving.status != Status::kOk) {
      entry.status = saving.status;
      entry.error = saving.error;
    }
    progress.finish(headline(entry));
    store.save(summary_document(result));
  }
  const int status = conclude_run(result, store);
  native.mention();
  return status;
}

}  // namespace

int run_suite(const Plan& plan, const InstancesFactory& start) {
  const bool has_methods = !plan.cases.empty() && plan.cases.front().method;
  return has_methods ? run_microbenchmarks(plan, start) : run_plan(plan, start);
}

}  // namespace userbench
