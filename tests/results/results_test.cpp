#include <fmt/format.h>

#include "base/json.hpp"
#include "os/files/rewrite_pace.hpp"
#include "present/result/text.hpp"
#include "results/documents.hpp"
#include "results/metrics.hpp"
#include "results/tree/reading.hpp"
#include "results/tree/run_store.hpp"
#include "tests/support/catch.hpp"

namespace userbench {
namespace {

CaseResult finished_case(std::size_t steps) {
  return {.id = "net-eval",
          .status = Status::kOk,
          .settings = {.batch_size = 4, .threads = 2},
          .processes = {{.pid = 7,
                         .load_ms = 5,
                         .steps_ms = std::vector<double>(steps, 20),
                         .peak_rss_bytes = 2'000'000'000}}};
}

}  // namespace

TEST_CASE("metrics have TorchBench's keys and units, and leave out what is unknown") {
  CaseResult result = finished_case(3);
  result.processes.push_back({.steps_ms = {40, 10, 100},
                              .peak_rss_bytes = 500'000'000,
                              .children_peak_bytes = 500'000'000});
  const auto metrics = case_metrics(result, {.kinds = {"latencies", "throughputs", "cpu_peak_mem",
                                                       "sustained", "load", "first_step"}});
  Fields values;
  for (const Metric& metric : metrics) values[metric.key] = metric.value;
  CHECK(
      dump_line(values) ==
      R"({"net-eval_cmem":1.5,"net-eval_latency":30.0,"net-eval_sustained":35.0,"net-eval_throughput":140.0})");
  CHECK(metrics.at(1).former_value == 150);
  CHECK(metrics.at(2).former_value == 1.25);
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
  result.cases[0].metrics =
      case_metrics(result.cases[0], {.kinds = {"throughputs"}, .per_step = true});
  const std::string document = summary_document(result);
  CHECK(summary_document(parse_summary(Json::parse(document), "f")) == document);
}

TEST_CASE("a summary from a newer format, or a damaged one, is refused by name") {
  CHECK_THROWS_WITH(parse_summary(Json::parse(R"({"metrics": {}, "schema_version": 3})"), "f"),
                    ContainsSubstring("f: has schema version 3"));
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

TEST_CASE("a summary's journal gives its finished cases, but not a torn line or another run's") {
  const TemporaryFolder folder;
  Result run{.name = "cpu", .run_id = "abc", .cases = {{"net-eval"}, {"torn"}, {"foreign"}}};
  RunStore store({.root = folder.path(), .json = folder.path() / "copy.json"}, {"cpu"},
                 [&](const std::string& /*folder*/) { return summary_document(run); });
  run.cases[0] = finished_case(3);
  run.cases[0].metrics = case_metrics(run.cases[0], {});
  run.environment["pytorch_version"] = "2";
  REQUIRE(store.add_to_journal(journal_line(run, run.cases[0])));
  REQUIRE(store.add_to_journal(journal_line({.run_id = "other"}, {"foreign", Status::kOk})));
  REQUIRE(store.add_to_journal(journal_line(run, {"torn", Status::kOk}).substr(0, 40)));
  for (const fs::path& file : {store.summary_path(), folder.path() / "copy.json"})
    CHECK(summary_document(read_result(file)) == summary_document(run));

  store.save(summary_document(run));
  CHECK_FALSE(fs::exists(store.summary_path().string() + ".journal"));
}

TEST_CASE("a large file is rewritten in at most a twentieth of the time, and a small one always") {
  using namespace std::chrono_literals;
  const Clock::time_point start;
  RewritePace pace;
  pace.note(10'000, start, start + 1s);
  CHECK(pace.is_due(start + 1s));
  pace.note(10'000'000, start, start + 1s);
  CHECK_FALSE(pace.is_due(start + 20s));
  CHECK(pace.is_due(start + 21s));
}

TEST_CASE("metrics that end alike keep their own quantities, saved or not") {
  for (const char* saved : {"", R"(, "quantity": "ttft_p99")"}) {
    const Result result = parse_result(
        Json::parse(fmt::format(
            R"({{"metrics": {{"a_ttft_p99": 1, "a_itl_p99": 2}}, "metric_info": {{"a_ttft_p99": {{"case": "a"{}}}, "a_itl_p99": {{"case": "a"}}}}}})",
            saved)),
        "f");
    CHECK(result.cases.at(0).metrics.at(0).info.quantity == "ttft_p99");
    CHECK(result.cases.at(0).metrics.at(1).info.quantity == "itl_p99");
  }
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
