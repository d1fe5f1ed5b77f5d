#include "base/json.hpp"
#include "present/result/text.hpp"
#include "results/documents.hpp"
#include "results/metrics.hpp"
#include "results/tree/run_store.hpp"
#include "tests/support/catch.hpp"

namespace userbench {
namespace {

CaseResult finished_case(std::size_t steps) {
  return {.id = "net-eval",
          .status = Status::kOk,
          .settings = {{"batch_size", 4}, {"threads", 2}},
          .processes = {{.pid = 7,
                         .load_ms = 5,
                         .steps_ms = std::vector<double>(steps, 20),
                         .peak_rss_bytes = 2'000'000'000}}};
}

}  // namespace

TEST_CASE("metrics have TorchBench's keys and units, and leave out what is unknown") {
  CaseResult result = finished_case(3);
  result.processes.push_back({.steps_ms = {40, 10, 90}, .peak_rss_bytes = 1'000'000'000});
  const auto metrics = case_metrics(
      result, {.kinds = {"latencies", "throughputs", "cpu_peak_mem", "load", "first_step"}});
  Fields values;
  for (const Metric& metric : metrics) values[metric.key] = metric.value;
  CHECK(dump_line(values) ==
        R"({"net-eval_cmem":1.5,"net-eval_latency":30.0,"net-eval_throughput":150.0})");
}

TEST_CASE("a summary reads back whole") {
  Result result{
      .name = "cpu",
      .run_id = "abc",
      .environment = {{"cpu_quota", 1.5}, {"commit", {}}},
      .tags = {{"pr", "12"}},
      .cases = {finished_case(3), {.id = "bad", .status = Status::kTimeout, .error = "too slow"}},
      .view = {.sort_by = "count", .rows = 3}};
  result.cases[0].profile = {
      .steps = {4}, .rows = {{"aten::mm", 2, 1.5, 2.5}}, .events = 2, .event_cost_ns = 30};
  result.metrics = case_metrics(result.cases[0], {.kinds = {"throughputs"}, .per_step = true});
  const std::string document = summary_document(result);
  CHECK(summary_document(parse_summary(Json::parse(document), "f")) == document);
}

TEST_CASE("a summary from a newer format, or a damaged one, is refused by name") {
  CHECK_THROWS_WITH(parse_summary(Json::parse(R"({"metrics": {}, "schema_version": 2})"), "f"),
                    ContainsSubstring("f: has schema version 2"));
  CHECK_THROWS_WITH(parse_summary(Json::parse(R"({"metrics": {}, "cases": [{}]})"), "f"),
                    ContainsSubstring("f: damaged result"));
  CHECK_THROWS_WITH(parse_summary(Json::array(), "f"), ContainsSubstring("f: not a result"));
  CHECK_THROWS_WITH(parse_json(std::string(1000, '['), "f"), ContainsSubstring("f:1: nested"));
}

TEST_CASE("the table shows only percentiles that the steps support") {
  const auto table = [](std::size_t steps) {
    return render_result({.cases = {finished_case(steps)}});
  };
  CHECK_THAT(table(9), !ContainsSubstring("p90"));
  CHECK_THAT(table(20), ContainsSubstring("p95") && !ContainsSubstring("p99"));
  CHECK_THAT(table(100), ContainsSubstring("p99"));
}

TEST_CASE("a run succeeds when a case ran and the rest are unsupported") {
  const auto succeeded = [](Status a, Status b) {
    return Result{.cases = {{.status = a}, {.status = b}}}.succeeded();
  };
  CHECK(succeeded(Status::kOk, Status::kUnsupported));
  CHECK_FALSE(succeeded(Status::kUnsupported, Status::kUnsupported));
  CHECK_FALSE(succeeded(Status::kOk, Status::kPending));
}

TEST_CASE("runs that start in the same second take the next free ones") {
  const TemporaryFolder folder;
  constexpr std::time_t kLastSecondOfJanuary = 1769903999;
  const auto claim = [&] {
    return RunStore({.root = folder.path()}, {.suite = "cpu", .started = kLastSecondOfJanuary},
                    std::identity{});
  };
  CHECK(claim().summary_path() == folder.path() / "cpu/metrics-20260131235959.json");
  CHECK(claim().run_folder() == folder.path() / "cpu/cpu-20260201000000");
  CHECK(read_file(folder.path() / "cpu/metrics-20260131235959.json") == "cpu-20260131235959");
}

}  // namespace userbench
