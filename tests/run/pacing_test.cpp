#include <cmath>
#include <csignal>
#include <numeric>

#include "run/case_stop.hpp"
#include "run/steps/step_loop.hpp"
#include "run/workers/remote_worker.hpp"
#include "tests/support/catch.hpp"

namespace userbench {
namespace {

using StepTime = std::function<double(int index)>;

/// Its steps take whatever time the test says.
class ScriptedWorker : public Worker {
 public:
  explicit ScriptedWorker(StepTime time) : time_(std::move(time)) {}

  Stepped step(const StepRequest& request) override {
    Stepped stepped{.peak_rss_bytes = request.record ? 999 : 100};
    for (int i = 0; i < request.count; ++i, ++steps_run) {
      if (request.record) recorded.push_back(steps_run);
      stepped.steps_ms.push_back(time_(steps_run));
    }
    return stepped;
  }
  Description describe() override { return {}; }
  Loaded load(const LoadRequest& /*request*/) override { return {}; }
  Profile profile(const ProfileRequest& /*request*/) override { return {}; }
  Outputs outputs(const OutputsRequest& /*request*/) override { return {}; }
  void quit() override {}

  int steps_run = 0;
  std::vector<int> recorded;

 private:
  StepTime time_;
};

ProcessSamples run(ScriptedWorker& worker, const StepPlan& plan) {
  ProcessSamples samples;
  LocalInstance instance({&worker, [](Worker* /*borrowed*/) {}});
  Pacer pacer(plan, samples);
  run_steps(instance, {&pacer, 1}, [](std::string_view, double) {});
  return samples;
}

ProcessSamples run(const StepTime& time, const StepPlan& plan = {}) {
  ScriptedWorker worker(time);
  return run(worker, plan);
}

double index_plus_one(int index) { return index + 1; }
double sum(const std::vector<double>& values) {
  return std::accumulate(values.begin(), values.end(), 0.0);
}

}  // namespace

TEST_CASE("given counts are obeyed exactly, whatever the budget") {
  const ProcessSamples samples = run([](int) { return 0.01; }, {.pacing = {37, 1001, 0.001}});
  CHECK(samples.warmup_ms.size() == 37);
  CHECK(samples.steps_ms.size() == 1001);
  CHECK(samples.warmup_stop_reason == "nwarmup");
  CHECK(samples.stop_reason == "niter");
  CHECK(run(index_plus_one, {.pacing = {0, 1}}).steps_ms == std::vector<double>{1});
}

TEST_CASE("by default the three steps after the timed ones are profiled") {
  ScriptedWorker worker(index_plus_one);
  const ProcessSamples samples = run(worker, {.pacing = {2, 3}, .profiling = {.enabled = true}});
  CHECK(worker.recorded == std::vector{5, 6, 7});
  CHECK(samples.steps_ms == std::vector<double>{3, 4, 5});
  CHECK(samples.first_step_ms == 1);
}

TEST_CASE("profiled steps count as nothing, and the run goes on to the last of them") {
  ScriptedWorker worker(index_plus_one);
  const ProcessSamples samples =
      run(worker, {.pacing = {2, 4}, .profiling = {true, {0, 5, 6, 12}}});
  CHECK(worker.recorded == std::vector{0, 5, 6, 12});
  CHECK(worker.steps_run == 13);
  CHECK(samples.warmup_ms == std::vector<double>{2, 3});
  CHECK(samples.steps_ms == std::vector<double>{4, 5, 8, 9});
  CHECK_FALSE(samples.first_step_ms);
  CHECK(samples.peak_rss_bytes == 100);
}

TEST_CASE("warm-up lasts until steps stop getting faster") {
  const ProcessSamples samples = run([](int index) { return std::max(20, 100 - (4 * index)); });
  CHECK(samples.warmup_stop_reason == "settled");
  CHECK(samples.steps_ms.front() == 20);
  CHECK(samples.stop_reason == "tight");
  CHECK(sum(samples.steps_ms) < 1500);
}

TEST_CASE("timing goes on until one slow step more or less would not move the mean") {
  const ProcessSamples samples = run([](int index) { return index % 50 == 49 ? 105 : 5; });
  CHECK(samples.stop_reason == "tight");
  CHECK_THAT(sum(samples.steps_ms) / static_cast<double>(samples.steps_ms.size()),
             WithinRel(7, 0.02));
}

TEST_CASE("a median within 3% is worth only a quarter of the budget") {
  const ProcessSamples samples = run([](int index) { return index % 2 == 0 ? 39.5 : 40.5; });
  CHECK(samples.stop_reason == "tight");
  CHECK_THAT(sum(samples.steps_ms), WithinAbs(2700, 300));
}

TEST_CASE("noisy steps use up the budget, of which warm-up takes at most half") {
  const ProcessSamples samples = run([](int index) { return 400.0 * std::pow(0.96, index); });
  CHECK(samples.warmup_stop_reason == "budget");
  CHECK(sum(samples.warmup_ms) <= 5000);
  const ProcessSamples noisy = run([](int index) { return index % 2 == 0 ? 30 : 50; });
  CHECK(noisy.stop_reason == "budget");
  CHECK_THAT(sum(noisy.warmup_ms) + sum(noisy.steps_ms), WithinAbs(10'000, 100));
}

TEST_CASE("steps longer than the budget still get one warm-up and five samples") {
  const ProcessSamples samples = run([](int) { return 60'000; });
  CHECK(samples.warmup_ms.size() == 1);
  CHECK(samples.steps_ms.size() == 5);
}

TEST_CASE("a tight median does not end timing before a tail percentile has its steps") {
  CHECK(run([](int) { return 50; }, {.wanted_steps = 100}).steps_ms.size() >= 100);
}

TEST_CASE("a deadline limits the whole case if given, and else each wait") {
  using namespace std::chrono_literals;
  const Clock::time_point start;
  const auto status = [&](std::optional<double> timeout_s, Clock::duration since,
                          Clock::duration now) {
    return to_string(outcome_of([&] {
                       CaseDeadline(timeout_s, start).check(start + since, start + now);
                     }).status);
  };
  CHECK(status(30, 29s, 31s) == "timeout");
  CHECK(status(3600, 0s, 11min) == "ok");
  CHECK(status({}, 5h, 5h + 9min) == "ok");
  CHECK(status({}, 5h, 5h + 10min) == "timeout");
}

TEST_CASE("a kill is blamed on memory only when the kernel counted one") {
  CHECK_THAT(explain_exit({.signal = SIGKILL}, true, {.batch_size = 256}),
             ContainsSubstring("ran out of memory") && ContainsSubstring("from 256"));
  CHECK_THAT(explain_exit({.signal = SIGKILL}, false, {}), ContainsSubstring("killed by SIGKILL"));
  CHECK_THAT(explain_exit({.signal = SIGSEGV}, true, {}),
             ContainsSubstring("SIGSEGV") && !ContainsSubstring("memory"));
}

}  // namespace userbench
