#include "results/other_tools/timed_runs.hpp"

#include "base/json.hpp"
#include "base/sequences.hpp"
#include "results/metrics.hpp"
#include "results/other_tools/torchbench.hpp"

namespace userbench {
namespace {

/// hyperfine can time one command twice.
CaseResult& add_named_case(CaseIndex& cases, const std::string& name) {
  std::string id = name;
  for (int copy = 2; cases.find(id) != nullptr; ++copy) id = fmt::format("{} #{}", name, copy);
  return cases.find_or_add(id, Status::kOk);
}

void add_seconds(CaseResult& owner, const Json& figures, const char* list) {
  Metric metric{.key = fmt::format("{}_{}", owner.id, quantity::kLatency),
                .value = figures.at("median").get<double>() * 1e3,
                .info = metric_kind(quantity::kLatency).info(owner.id)};
  if (const auto seconds = optional_member<std::vector<double>>(figures, list))
    metric.samples = mapped(*seconds, [](double own) { return own * 1e3; });
  add_saved_metric(owner, std::move(metric));
}

}  // namespace

Result parse_pytest_benchmark(const Json& document) {
  Result result{.name = "pytest-benchmark", .producer = Producer::kPytestBenchmark};
  for (const auto& [theirs, ours] : {std::pair{"/datetime", "timestamp"},
                                     {"/machine_info/node", "machine"},
                                     {"/machine_info/cpu/brand_raw", "cpu_model"},
                                     {"/machine_info/python_version", "python_version"},
                                     {"/commit_info/id", "commit"},
                                     {"/commit_info/branch", "branch"},
                                     {"/commit_info/dirty", "dirty"}}) {
    const Json::json_pointer place(theirs);
    if (!document.contains(place)) continue;
    // It writes these words outside a repository.
    const Json& value = document.at(place);
    if (value != "unversioned" && value != "(unknown)")
      result.environment[ours] = value.get<Scalar>();
  }
  CaseIndex cases(result);
  for (const Json& entry : document.at("benchmarks"))
    add_seconds(add_named_case(cases, entry.at("fullname")), entry.at("stats"), "data");
  return result;
}

Result parse_hyperfine(const Json& document) {
  Result result{.name = "hyperfine", .producer = Producer::kHyperfine};
  CaseIndex cases(result);
  for (const Json& entry : document.at("results")) {
    CaseResult& added = add_named_case(cases, entry.at("command"));
    const auto codes =
        optional_member<Json::array_t>(entry, "exit_codes").value_or(Json::array_t{});
    const auto failed = std::ranges::find_if(codes, [](const Json& code) { return code != 0; });
    if (failed == codes.end()) {
      add_seconds(added, entry, "times");
      continue;
    }
    added.status = Status::kFailed;
    added.error = failed->is_null() ? "a signal ended the command"
                                    : "the command failed with status " + dump_line(*failed);
  }
  return result;
}

}  // namespace userbench
