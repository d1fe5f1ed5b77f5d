#include <string_view>

#include "base/errors.hpp"
#include "engines/libtorch/microbenchmarks.hpp"
#include "engines/libtorch/torch_worker.hpp"
#include "os/console.hpp"
#include "os/memory/allocators.hpp"
#include "os/memory/memory.hpp"
#include "protocol/messages.hpp"
#include "protocol/serve.hpp"
#include "run/case_loop.hpp"
#include "run/harness_trace.hpp"
#include "userbench/pool_allocator.hpp"
#include "userbenchmark/microbenchmark/worker.hpp"
#include "userbenchmark/suite.hpp"

namespace userbench {

// CMake defines USERBENCH_HALVES, with USERBENCH_HALF for each suite that has a worker half.
#define USERBENCH_HALF(folder)                \
  namespace folder {                          \
  void add_worker_half(WorkerHalves& halves); \
  }
USERBENCH_HALVES
#undef USERBENCH_HALF

namespace {

WorkerHalves worker_halves() {
  WorkerHalves halves;
  add_library_halves(halves);
#define USERBENCH_HALF(folder) folder::add_worker_half(halves);
  USERBENCH_HALVES
#undef USERBENCH_HALF
  return halves;
}

int serve_on_libtorch(const WorkerHalves& halves) {
  TorchWorker worker(halves);
  serve_supervisor(worker);
  return kExitOk;
}

int run_in_process(const WorkerHalves& halves) {
  const Plan plan =
      parse_json(read_all(Descriptor(kRequestDescriptor).get()).value_or(""), "the plan");
  reserve_stdout_for_results();
  return run_plan(
      plan, *suite_named(plan.suite).make_driver(),
      [&](const Launch& /*launch*/, const fs::path& /*log*/, const CaseDeadline& /*deadline*/) {
        trim_pool();
        reset_peak_resident_bytes();
        return std::make_unique<LocalInstance>(std::make_unique<TorchWorker>(halves));
      });
}

int list_cases(const std::string& plugin) {
  reserve_stdout_for_results();
  print_result(list_plugin_cases(plugin));
  return kExitOk;
}

}  // namespace
}  // namespace userbench

int main(int argc, char** argv) try {
  const std::string_view mode = argc == 2 ? argv[1] : "";
  userbench::trace_only_when_asked();
  const userbench::WorkerHalves halves = userbench::worker_halves();
  if (mode == "--count") userbench::serve_microbenchmark_counts(halves);
  if (argc == 3 && std::string_view(argv[1]) == "--list-cases")
    return userbench::list_cases(argv[2]);
  userbench::limit_to_available_memory();
  if (userbench::wants_pool_allocator()) userbench::use_pool_allocator();
  if (mode == "--serve") return userbench::serve_on_libtorch(halves);
  if (mode == "--run-plan") return userbench::run_in_process(halves);
  throw userbench::InputError(
      "this program is started by userbench; try 'userbench run cpu --help'");
} catch (const std::exception& error) {
  return userbench::report_error(error);
}
