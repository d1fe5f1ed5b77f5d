// What a scope costs, beside the two clock readings that it cannot do without.

#include <benchmark/benchmark.h>

#include <chrono>

#include "userbench/record.hpp"

namespace userbench {
namespace {

/// Between two flushes of a busy program.
constexpr benchmark::IterationCount kScopes = 200'000;

void two_clock_reads(benchmark::State& state) {
  for ([[maybe_unused]] auto iteration : state) {
    benchmark::DoNotOptimize(std::chrono::steady_clock::now());
    benchmark::DoNotOptimize(std::chrono::steady_clock::now());
  }
}

void scope(benchmark::State& state) {
  for ([[maybe_unused]] auto iteration : state) const Scope recorded = record("forward");
}

void expect_events(const benchmark::State& state, bool is_on) {
  struct : TraceWriter {
    void write(std::span<const TraceEvent> /*events*/, std::int64_t /*dropped*/) override {}
  } nowhere;
  default_tracer().enable(true);
  if (default_tracer().flush(nowhere).events != (is_on ? kScopes * state.threads() : 0))
    throw std::logic_error("the scopes that were timed are not those that were recorded");
}

BENCHMARK(two_clock_reads)->Iterations(kScopes)->Threads(1)->Threads(2);
BENCHMARK(scope)->Iterations(kScopes)->Threads(1)->Threads(2)->Teardown(
    [](const benchmark::State& state) { expect_events(state, true); });
BENCHMARK(scope)
    ->Name("disabled")
    ->Iterations(20 * kScopes)
    ->Setup([](const benchmark::State&) { default_tracer().enable(false); })
    ->Teardown([](const benchmark::State& state) { expect_events(state, false); });

}  // namespace
}  // namespace userbench

BENCHMARK_MAIN();
