#include "run/run_record.hpp"

#include "base/errors.hpp"
#include "base/shell.hpp"
#include "os/console.hpp"
#include "os/process/signals.hpp"
#include "present/result/text.hpp"
#include "results/documents.hpp"
#include "results/tree/reading.hpp"
#include "run/trust.hpp"

namespace userbench {

namespace {

/// A resumed run keeps its finished cases, and the plan's are pending again.
Result starting_result(const Plan& plan) {
  Result fresh = pending_result(plan);
  if (plan.resumes.empty()) return fresh;
  Result result = read_result(plan.resumes);
  if (result.shard)
    print_note("This run is a shard; if it has been merged, merge it again afterwards.");
  CaseIndex entries(result);
  for (CaseResult& again : fresh.cases) {
    again.environment = fresh.environment;
    CaseResult& entry = entries.find_or_add(again.id);
    entry = std::move(again);
  }
  return result;
}

RunStore open_store(const Plan& plan, Result& result) {
  // A run that is killed just after its first summary must still count as made here.
  mark_programs(result.run_id, plan);
  if (!plan.resumes.empty())
    return {plan.destination, plan.resumes, plan.resumes.parent_path() / result.folder};
  return {plan.destination, {plan.suite}, [&](const std::string& folder) {
            result.folder = folder;
            return summary_document(result);
          }};
}

}  // namespace

Result pending_result(const Plan& plan) {
  Result result{.name = plan.suite,
                .run_id = new_run_id(),
                .environment = describe_new_run(plan.labels),
                .tags = plan.tags,
                .view = plan.view,
                .flags = plan.flags,
                .shard = plan.shard};
  for (const CaseSpec& spec : plan.cases) result.cases.push_back(spec.pending_result());
  return result;
}

RunRecord::RunRecord(const Plan& plan)
    : result_(starting_result(plan)), store_(open_store(plan, result_)) {
  // A journal only fills in cases that its summary has as pending.
  if (!plan.resumes.empty() && !plan.cases.empty()) save();
}

void RunRecord::save() {
  const Clock::time_point start = Clock::now();
  const std::string document = summary_document(result_);
  store_.save(document);
  pace_.note(document.size(), start);
}

void RunRecord::save_case(const CaseResult& entry) {
  if (pace_.is_due() || !store_.add_to_journal(journal_line(result_, entry))) save();
}

int conclude_run(const Result& result, const RunStore& store) {
  const bool delivered = store.deliver(render_result(result), summary_document(result));
  for (const CaseResult& entry : result.cases)
    if (store.json_to_stdout() && !entry.error.empty()) print_note("{}: {}", entry.id, entry.error);
  print_warnings(result);
  print_note("Summary: " + store.summary_path().string());
  if (std::ranges::any_of(result.cases,
                          [](const CaseResult& entry) { return entry.profile.has_value(); })) {
    print_note("Profiles and traces: " + store.run_folder().string());
  }
  if (const std::optional<int> signal = stop_signal()) {
    print_note("To finish it: userbench run {} --resume {}", result.name,
               shell_quote(store.summary_path().string()));
    return kExitSignalBase + *signal;
  }
  return result.succeeded() && delivered ? kExitOk : kExitCaseFailed;
}

}  // namespace userbench
