// Times the same bodies with Timer and with Google Benchmark, in alternating blocks. It prints a
// line of JSON for each body, with the seconds of one run in each block.

#include <benchmark/benchmark.h>
#include <fmt/ranges.h>

#include <array>

#include "userbench/timer.hpp"

namespace {

constexpr int kRounds = 60;
constexpr double kBlockSeconds = 0.03;

/// Each turn waits for the one before, and takes about a nanosecond.
[[gnu::noinline]] std::uint64_t churn(std::uint64_t state, std::int64_t turns) {
  for (; turns > 0; --turns) state = (state ^ (state >> 7U)) * 0x9E3779B97F4A7C15U;
  return state;
}

class LastRun : public benchmark::BenchmarkReporter {
 public:
  bool ReportContext(const Context& /*context*/) override { return true; }
  void ReportRuns(const std::vector<Run>& runs) override {
    seconds = runs.back().real_accumulated_time / static_cast<double>(runs.back().iterations);
  }

  double seconds = 0;
};

void compare_on(std::int64_t turns) {
  std::uint64_t state = 1;
  const auto body = [&] { return state = churn(state, turns); };
  benchmark::ClearRegisteredBenchmarks();
  benchmark::RegisterBenchmark("body",
                               [&](benchmark::State& loop) {
                                 while (loop.KeepRunning()) benchmark::DoNotOptimize(body());
                               })
      ->MinTime(kBlockSeconds)
      ->UseRealTime();
  const userbench::Timer timer({}, body);
  std::vector<double> ours;
  std::vector<double> theirs;
  for (int round = 0; round < kRounds; ++round) {
    ours.push_back(timer.blocked_autorange({.min_run_time = kBlockSeconds}).median());
    LastRun reporter;
    benchmark::RunSpecifiedBenchmarks(&reporter);
    theirs.push_back(reporter.seconds);
  }
  fmt::print("{{\"timer\": {}, \"google_benchmark\": {}}}\n", ours, theirs);
}

}  // namespace

int main(int argc, char** argv) try {
  benchmark::Initialize(&argc, argv);
  constexpr std::int64_t kCalibration = 1'000'000;
  std::uint64_t state = 1;
  const double turn = userbench::Timer({}, [&] { return state = churn(state, kCalibration); })
                          .blocked_autorange()
                          .median() /
                      kCalibration;
  for (const double seconds : std::array{1e-7, 1e-6, 1e-5, 1e-4, 1e-3, 1e-2})
    compare_on(static_cast<std::int64_t>(seconds / turn));
} catch (const std::exception& error) {
  std::fputs(error.what(), stderr);
  return 1;
}
