#include "engines/libtorch/microbenchmarks.hpp"

#include <ATen/Context.h>

#include "engines/libtorch/google_benchmark.hpp"
#include "library/counting/counting_server.hpp"
#include "library/timer/libtorch.hpp"
#include "library/timer/samples.hpp"
#include "protocol/messages.hpp"
#include "userbench/suite.hpp"

namespace userbench {
namespace {

/// `measure` is called exactly once.
void run_requested(const WorkerHalves& halves, const LoadRequest& request,
                   const std::function<void(const Loop&, const Bench&)>& measure) {
  const auto set_up = find_half(halves.microbenchmarks, request);
  bool has_run = false;
  Bench bench([&](const Loop& loop) {
    if (std::exchange(has_run, true))
      throw std::runtime_error("the case calls run() twice; make each body a case of its own");
    measure(loop, bench);
  });
  at::manual_seed(0);
  try {
    set_up(request, bench);
  } catch (const c10::Error& error) {
    throw std::runtime_error(error.what_without_backtrace());
  }
  if (!has_run) throw std::runtime_error("the case returned without running its body");
}

}  // namespace

Measured time_microbenchmark(const WorkerHalves& halves, const LoadRequest& request,
                             const Method& method) {
  const auto threads = static_cast<int>(request.settings.threads.value_or(1));
  const ThreadCountScope for_setup(threads);
  Measured measured;
  run_requested(halves, request, [&](const Loop& loop, const Bench& bench) {
    measured = {.flops = bench.flops, .bytes = bench.bytes, .parameters = bench.parameters};
    if (method.tool == Method::Tool::kGoogleBenchmark) {
      run_google_benchmark(loop, method, measured);
      return;
    }
    const Measurement blocks = Timer::of_loop({.num_threads = threads}, loop)
                                   .blocked_autorange({.min_run_time = method.budget_s});
    measured.runs_per_step = blocks.number_per_run;
    measured.steps_ms = samples_of(blocks).steps_ms;
  });
  return measured;
}

void serve_microbenchmark_counts(const WorkerHalves& halves) {
  serve_counts([&](const std::string& task, const std::function<void(const Loop&)>& count) {
    run_requested(halves, Json::parse(task),
                  [&](const Loop& loop, const Bench& /*bench*/) { count(loop); });
  });
}

}  // namespace userbench
