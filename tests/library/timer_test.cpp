#include "userbench/timer.hpp"

#include <cmath>

#include "results/tree/reading.hpp"
#include "tests/support/catch.hpp"

namespace userbench {
namespace {

/// A Timer whose runs take as long as `cost` says, on a clock that only they move.
template <class Cost>
Timer scripted(Cost cost) {
  const auto now = std::make_shared<double>(0);
  Timer timer =
      Timer::of_loop({.stmt = "f()"}, [=](std::int64_t number) mutable { *now += cost(number); });
  return timer.set_clock([now] { return *now; });
}

Timer steady(double seconds) {
  return scripted([=](std::int64_t number) { return seconds * static_cast<double>(number); });
}

TEST_CASE("timeit warms up, then times one block") {
  int calls = 0;
  const Measurement result = Timer({}, [&] { ++calls; }).timeit(1000);
  CHECK(calls == 1010);
  CHECK(result.number_per_run == 1000);
  CHECK(result.raw_times.size() == 1);
}

TEST_CASE("blocked_autorange fills its time, and reports each block") {
  std::size_t reported = 0;
  const Measurement result =
      steady(3e-6).blocked_autorange({0.1, [&](std::int64_t, double) { ++reported; }});
  CHECK(result.number_per_run == 100);
  CHECK(result.raw_times.size() == 334);
  CHECK(reported == 334);
  CHECK_THAT(result.median(), WithinRel(3e-6, 1e-6));
}

TEST_CASE("a slow first run does not leave the blocks too short") {
  const Timer timer = scripted([is_first = true](std::int64_t number) mutable {
    return number > 0 && std::exchange(is_first, false) ? 1 : 1e-7 * static_cast<double>(number);
  });
  CHECK(timer.blocked_autorange().number_per_run == 10'000);
}

TEST_CASE("adaptive_autorange stops when the blocks agree, or at its limit") {
  CHECK(steady(0.01).adaptive_autorange().raw_times.size() == 4);
  const Timer noisy = scripted([turn = 0](std::int64_t number) mutable {
    return 0.01 * static_cast<double>(number * (1 + (++turn % 4)));
  });
  const Measurement result = noisy.adaptive_autorange({.max_run_time = 1});
  CHECK_THAT(result.mean() * static_cast<double>(result.raw_times.size()), WithinAbs(1.02, 0.021));
  CHECK_THAT(to_string(result), ContainsSubstring("WARNING: the IQR is"));
}

TEST_CASE("a body too fast to resolve ends, and says so") {
  for (const Measurement& result : {steady(0).blocked_autorange(), steady(0).adaptive_autorange(),
                                    steady(3e-10).blocked_autorange()})
    CHECK_THAT(to_string(result), ContainsSubstring("too fast to resolve"));
}

TEST_CASE("options that could never end are refused") {
  CHECK_THROWS_AS(steady(1).timeit(0), std::invalid_argument);
  CHECK_THROWS_AS(steady(1).blocked_autorange({.min_run_time = NAN}), std::invalid_argument);
  CHECK_THROWS_AS(steady(1).adaptive_autorange({.max_run_time = INFINITY}), std::invalid_argument);
  CHECK_THROWS_AS(Timer({.num_threads = 0}, [] {}).timeit(1), std::invalid_argument);
}

TEST_CASE("a table colours each time against the best, and marks a wide spread") {
  const auto timed = [](const char* row, std::vector<double> times) {
    return Measurement{1, std::move(times), {.label = "L", .sub_label = row, .description = "d"}};
  };
  Compare compare({timed("best", {1e-3}), timed("slow", {4e-3, 6e-3, 8e-3})});
  CHECK_THAT(compare.table(), !ContainsSubstring("\033") && !ContainsSubstring("(!"));
  CHECK_THAT(compare.highlight_warnings().table(), ContainsSubstring("6.0 (! 33%)"));
  CHECK_THAT(compare.colorize().table(),
             ContainsSubstring("\033[92m\033[1m1.0") && ContainsSubstring("\033[31m\033[1m6.0"));
}

TEST_CASE("a time that is no number fails its own case, and the file still opens") {
  const TemporaryFolder folder;
  save_results(folder.path() / "r.json", "mine",
               {{1, {std::numeric_limits<double>::quiet_NaN()}, {.label = "bad"}},
                {1, {0.001}, {.label = "good"}}});
  const Result result = read_result(folder.path() / "r.json");
  CHECK(result.cases.at(0).status == Status::kFailed);
  CHECK(result.cases.at(0).metrics.empty());
  CHECK(result.cases.at(1).metrics.at(0).value == Scalar(1.0));
}

TEST_CASE("saved results have a case for each task") {
  const TemporaryFolder folder;
  const TaskSpec task{.label = "add"};
  const CallgrindStats counted{task, 10, "AVX2", FunctionCounts({{500, "a.cpp:add(int)"}})};
  save_results(folder.path() / "r.json", "mine",
               {{10, {0.02, 0.02}, task}, {1, {0.001}, {.label = "add", .num_threads = 2}}},
               {counted});
  const Result result = read_result(folder.path() / "r.json");
  std::map<std::string, Scalar> metrics;
  for (const CaseResult& entry : result.cases) {
    for (const Metric& metric : entry.metrics) metrics[metric.key] = metric.value;
  }
  CHECK(metrics == decltype(metrics){{"add_latency", 2.0},
                                     {"add_instructions", 50.0},
                                     {"add-threads=2_latency", 1.0}});
  CHECK(result.cases.front().processes.back().instructions->functions.at("add") == 500);
}

}  // namespace
}  // namespace userbench
