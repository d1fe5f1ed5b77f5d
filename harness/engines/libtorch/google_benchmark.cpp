#include "engines/libtorch/google_benchmark.hpp"

#include <benchmark/benchmark.h>

#include <sstream>
#include <stdexcept>

#include "protocol/worker.hpp"

namespace userbench {
namespace {

/// Writes the library's JSON, and notes each repetition on the way.
class Reporter : public benchmark::JSONReporter {
 public:
  Reporter(const Method& method, Measured& measured) : method_(method), measured_(measured) {}

  void ReportRuns(const std::vector<Run>& runs) override {
    std::vector<Run> reported;
    for (const Run& run : runs) {
      const bool is_repetition = run.run_type == Run::RT_Iteration;
      if (!is_repetition || !method_.aggregates_only || run.repetitions == 1)
        reported.push_back(run);
      if (!is_repetition) continue;
      measured_.runs_per_step = run.iterations;
      measured_.steps_ms.push_back(run.real_accumulated_time * 1e3 /
                                   static_cast<double>(run.iterations));
    }
    JSONReporter::ReportRuns(reported);
  }

 private:
  const Method& method_;
  Measured& measured_;
};

}  // namespace

void run_google_benchmark(const Loop& loop, const Method& method, Measured& measured) {
  // The library keeps the program's name.
  static std::string program = kWorkerName;
  std::vector<std::string> flags = method.flags;
  std::vector<char*> arguments{program.data()};
  for (std::string& flag : flags) arguments.push_back(flag.data());
  int count = static_cast<int>(arguments.size());
  arguments.push_back(nullptr);
  benchmark::Initialize(&count, arguments.data());

  benchmark::ClearRegisteredBenchmarks();
  benchmark::RegisterBenchmark(method.name, [&](benchmark::State& state) {
    while (state.KeepRunningBatch(state.max_iterations)) loop(state.max_iterations);
    constexpr auto kRate = benchmark::Counter::kIsIterationInvariantRate;
    if (measured.flops) state.counters["flops_per_second"] = {*measured.flops, kRate};
    if (measured.bytes) state.counters["bytes_per_second"] = {*measured.bytes, kRate};
  })->UseRealTime();

  loop(1);  // an operator's first call may compile its kernel
  std::ostringstream json;
  Reporter reporter(method, measured);
  reporter.SetOutputStream(&json);
  benchmark::RunSpecifiedBenchmarks(&reporter, ".");
  if (measured.steps_ms.empty())
    throw std::runtime_error(
        "Google Benchmark reported no repetition; unset any BENCHMARK_ variables");
  measured.native = json.str();
}

}  // namespace userbench
