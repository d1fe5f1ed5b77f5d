#include <cmath>

#include "analysis/compare/causes.hpp"
#include "analysis/compare/judge.hpp"
#include "base/json.hpp"
#include "results/tree/reading.hpp"
#include "tests/support/catch.hpp"

namespace userbench {
namespace {

std::string_view verdict(double ratio, double low, double high, Better better = Better::kLower) {
  return to_string(
      judge({.log_ratio = std::log(ratio), .interval = Interval{std::log(low), std::log(high)}},
            better, 0.03));
}

std::vector<double> steady(double ms) {
  std::vector<double> steps(40, ms);
  for (std::size_t i = 0; i < steps.size(); ++i)
    steps[i] *= 1 + (0.004 * static_cast<double>(i % 5));
  return steps;
}

Profile profile_of(std::vector<ProfileRow> rows) {
  return {.steps = {4, 5}, .rows = std::move(rows)};
}

}  // namespace

TEST_CASE("a verdict needs both its interval and its estimate") {
  CHECK(verdict(1.05, 1.01, 1.09) == "regressed");
  CHECK(verdict(1.05, 1.01, 1.09, Better::kHigher) == "improved");
  CHECK(verdict(0.95, 0.91, 0.99) == "improved");
  CHECK(verdict(1.05, 0.99, 1.11) == "inconclusive");
  CHECK(verdict(1.02, 1.005, 1.035) == "inconclusive");
  CHECK(verdict(1.02, 1.015, 1.025) == "unchanged");
  CHECK(verdict(1.00, 0.95, 1.02) == "inconclusive");
}

TEST_CASE("a bare value must pass the threshold, not reach it") {
  CHECK(judge({.log_ratio = std::log(107.0 / 100)}, Better::kLower, 0.07) == Verdict::kUnchanged);
  CHECK(judge({.log_ratio = std::log(107.1 / 100)}, Better::kLower, 0.07) == Verdict::kRegressed);
}

TEST_CASE("steps are doubted when they drift, scatter, or leave their fastest behind") {
  const std::vector<double> control = steady(40);
  const auto doubt = [&](const auto& disturb) {
    std::vector<double> treatment = steady(48);
    for (std::size_t i = 0; i < treatment.size(); ++i) treatment[i] *= disturb(i);
    return evidence_from_steps(control, treatment, kSuiteAlpha).doubt;
  };
  CHECK(doubt([](std::size_t) { return 1.0; }).empty());
  CHECK_THAT(doubt([](std::size_t i) { return 0.9 + (0.005 * static_cast<double>(i)); }),
             ContainsSubstring("drifted"));
  CHECK_THAT(doubt([](std::size_t i) { return 0.85 + (0.15 * static_cast<double>(i % 3)); }),
             ContainsSubstring("disturbed"));
  CHECK_THAT(doubt([](std::size_t i) { return i % 7 == 0 ? 0.83 : 1.0; }),
             ContainsSubstring("fastest"));
}

TEST_CASE("runs that only continue a trend are not a change") {
  const RunValues control{{100, 102, 104, 106, 108}, {0, 1, 2, 3, 4}};
  CHECK_THAT(
      evidence_from_runs(control, {{110, 112, 114, 116, 118}, {5, 6, 7, 8, 9}}, kSuiteAlpha).doubt,
      ContainsSubstring("drift"));
  CHECK(evidence_from_runs(control, {{210, 212, 214, 216, 218}, {5, 6, 7, 8, 9}}, kSuiteAlpha)
            .doubt.empty());
}

TEST_CASE("a lasting change in the history is not noise, and one bad run is") {
  std::vector<double> history = steady(40);
  const auto judged = [&] {
    return judge(evidence_from_history(40, 46, measure_run_noise(history), kSuiteAlpha),
                 Better::kLower, 0.03);
  };
  for (std::size_t night = 20; night < history.size(); ++night) history[night] *= 2;
  CHECK(judged() == Verdict::kRegressed);
  history[10] *= 1.2;
  CHECK(judged() == Verdict::kInconclusive);
}

TEST_CASE("causes are for each step, name the shapes, and add up") {
  const Profile before = profile_of({{"mm", 2, 4000, 4000, "[[1]]"},
                                     {"mm", 2, 4000, 4000, "[[2]]"},
                                     {"gone", 2, 1000, 1000, "[[1]]"},
                                     {"same", 2, 500, 500, "[]"}});
  const Profile after = profile_of({{"mm", 2, 4200, 4200, "[[1]]"},
                                    {"mm", 6, 10'000, 10'000, "[[2]]"},
                                    {"same", 2, 510, 510, "[]"}});
  const std::vector<Cause> causes = find_causes({before}, {after}, 3);
  REQUIRE(causes.size() == 3);
  CHECK(causes[0].name == "mm");
  CHECK(causes[0].shapes == "[[2]]");
  CHECK(causes[0].treatment_calls == 4);
  CHECK_THAT(causes[0].delta_ms, WithinRel(3.1, 1e-9));
  CHECK_THAT(causes[1].delta_ms, WithinRel(-0.5, 1e-9));
  CHECK_THAT(causes[2].delta_ms, WithinRel(0.4, 1e-9));
}

TEST_CASE("stalls in most of a few profiles do not become the cause") {
  const auto with = [](double conv_us, double mm_us) {
    return profile_of({{"conv", 2, conv_us, conv_us}, {"mm", 2, mm_us, mm_us}});
  };
  const auto causes = find_causes({with(6e4, 1e3), with(8e4, 1e3), with(6e4, 1e3)},
                                  {with(6e4, 3e3), with(2e5, 3e3), with(2e5, 3e3)}, 1);
  CHECK(causes.front().name == "mm");
  CHECK(causes.size() == 2);
}

TEST_CASE("NaN and Infinity are read as null, but not inside a string") {
  CHECK(dump_line(parse_json(R"({"a\"NaN": [NaN, -Infinity, "Infinity\\", -1]})", "f")) ==
        R"({"a\"NaN":[null,null,"Infinity\\",-1]})");
}

TEST_CASE("TorchBench's keys give the case, unit and direction") {
  const auto info = [](const std::string& suite, const std::string& key) {
    const MetricInfo read = parse_result({{"name", suite}, {"metrics", {{key, 1}}}}, "f")
                                .cases.at(0)
                                .metrics.at(0)
                                .info;
    return std::vector<std::string>{read.case_id, read.quantity, read.unit,
                                    std::string(to_string(read.better))};
  };
  using Words = std::vector<std::string>;
  CHECK(info("cpu", "squeezenet1_1-eval_throughput") ==
        Words{"squeezenet1_1-eval", "throughput", "samples/s", "higher"});
  CHECK(info("test_bench",
             "model=vgg16, test=eval, device=cpu, bs=None, extra_args=[], metric=latencies") ==
        Words{"vgg16-eval", "latency", "ms", "lower"});
  CHECK(
      info("test_bench",
           "model=a, test=train, device=cpu, bs=4, extra_args=['-x', 'y'], metric=cpu_peak_mem") ==
      Words{"a-train-batch_size=4-extra_args=['-x', 'y']", "cmem", "GB", "lower"});
  CHECK(info("optim", "resnet18, Adam, cpu, default") ==
        Words{"resnet18, Adam, cpu, default", "latency", "s", "lower"});
  CHECK(info("torch-nightly", "v3_score").back() == "higher");
}

}  // namespace userbench
