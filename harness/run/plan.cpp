#include "run/plan.hpp"

#include "base/json.hpp"
#include "protocol/messages.hpp"
#include "results/placement_json.hpp"

namespace userbench {

// NOLINTBEGIN(misc-use-internal-linkage): nlohmann finds these by argument-dependent lookup.
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Pacing, warmup_steps, timed_steps, budget_s)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Profiling, enabled, steps, record, gzip)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(MetricChoice, kinds, per_step)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(AccuracyCheck, name, reference, steps, tolerance)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Launch, instances, allocator)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(PlannedCase, id, command, workload, load, pacing, profiling,
                                   metrics, repeats, timeout_s, accuracy, launch, warnings, method)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Destination, root, run_folder, json)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(TableView, sort_by, rows, group_by)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Plan, suite, cases, destination, labels, tags, view,
                                   traces_harness, flags, shard, resumes)
// NOLINTEND(misc-use-internal-linkage)

WorkerProgram WorkerProgram::launched_as(const Launch& launch) const {
  WorkerProgram program{path, launch.variables};
  program.variables.insert(variables.begin(), variables.end());
  return program;
}

std::string serialize_plan(const Plan& plan) { return dump_line(plan); }

Plan parse_plan(const std::string& text) { return parse_json(text, "the plan"); }

}  // namespace userbench
