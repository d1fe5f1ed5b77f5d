#include "run/run_record.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/errors.hpp"
#include "base/shell.hpp"
#include "os/console.hpp"
#include "os/process/signals.hpp"
#include "present/result/text.hpp"
#include "results/documents.hpp"
#include "results/new_run.hpp"
#include "results/tree/reading.hpp"

namespace userbench {

Fields describe_run(const Plan& plan) { return describe_new_run(plan.labels); }

Result pending_result(const Plan& plan) {
  Result result{.name = plan.suite,
                .run_id = new_run_id(),
                .environment = describe_run(plan),
                .tags = plan.tags,
                .view = plan.view,
                .flags = plan.flags,
                .shard = plan.shard};
  for (const PlannedCase& planned : plan.cases) {
    result.cases.push_back({.id = planned.id,
                            .warnings = planned.warnings,
                            .command = planned.command,
                            .workload = planned.workload,
                            .settings = planned.load.settings,
                            .instances = planned.launch.instances});
  }
  return result;
}

Result starting_result(const Plan& plan) {
  Result fresh = pending_result(plan);
  if (plan.resumes.empty()) return fresh;
  Result result = read_result(plan.resumes);
  if (result.shard)
    print_note("This run is a shard; if it has been merged, merge it again afterwards.");
  for (CaseResult& again : fresh.cases) {
    std::erase_if(result.metrics,
                  [&](const Metric& metric) { return metric.info->case_id == again.id; });
    again.environment = fresh.environment;
    std::ranges::replace_if(
        result.cases, [&](const CaseResult& entry) { return entry.id == again.id; }, again);
  }
  return result;
}

RunStore open_store(const Plan& plan, Result& result) {
  if (!plan.resumes.empty())
    return {plan.destination, plan.resumes, plan.resumes.parent_path() / result.folder};
  return {plan.destination, {plan.suite}, [&](const std::string& folder) {
            result.folder = folder;
            return summary_document(result);
          }};
}

int conclude_run(const Result& result, const RunStore& store) {
  const bool delivered = store.deliver(render_result(result), summary_document(result));
  for (const CaseResult& entry : result.cases) {
    if (store.json_to_stdout() && !entry.error.empty())
      print_note(fmt::format("{}: {}", entry.id, entry.error));
  }
  print_warnings(result);
  print_note("Summary: " + store.summary_path().string());
  if (std::ranges::any_of(result.cases,
                          [](const CaseResult& entry) { return entry.profile.has_value(); })) {
    print_note("Profiles and traces: " + store.run_folder().string());
  }
  if (const std::optional<int> signal = stop_signal()) {
    print_note(fmt::format("To finish it: userbench run {} --resume {}", result.name,
                           shell_quote(store.summary_path().string())));
    return kExitSignalBase + *signal;
  }
  return result.succeeded() && delivered ? kExitOk : kExitCaseFailed;
}

}  // namespace userbench
