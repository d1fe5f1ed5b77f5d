#include <fcntl.h>

#include <string_view>

#include "base/errors.hpp"
#include "engines/libtorch/torch_worker.hpp"
#include "os/console.hpp"
#include "os/memory/allocators.hpp"
#include "os/memory/memory.hpp"
#include "protocol/messages.hpp"
#include "protocol/serve.hpp"
#include "run/harness_trace.hpp"
#include "userbench/pool_allocator.hpp"
#include "userbenchmark/microbenchmark/native_report.hpp"
#include "userbenchmark/microbenchmark/worker/measuring.hpp"

namespace userbench {
namespace {

int serve_supervisor() {
  // The supervisor arranged this for its own child, which may be a script that started us.
  die_with_parent();
  volunteer_for_oom_kill();
  for (const int fd : {kRequestDescriptor, kReplyDescriptor}) fcntl(fd, F_SETFD, FD_CLOEXEC);
  TorchWorker worker;
  serve(worker, kRequestDescriptor, kReplyDescriptor);
  return kExitOk;
}

int run_in_process() {
  const Plan plan = parse_plan(read_all(Descriptor(kRequestDescriptor).get()).value_or(""));
  reserve_stdout_for_results();
  return run_suite(plan, [](const Launch& /*launch*/, const fs::path& /*log*/,
                            const CaseDeadline& /*deadline*/) {
    trim_pool();
    reset_peak_resident_bytes();
    return std::make_unique<LocalInstance>(std::make_unique<TorchWorker>());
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
  if (mode == "--count") userbench::serve_microbenchmark_counts();
  if (argc == 3 && std::string_view(argv[1]) == "--list-cases")
    return userbench::list_cases(argv[2]);
  userbench::limit_to_available_memory();
  if (userbench::wants_pool_allocator()) userbench::use_pool_allocator();
  if (mode == "--serve") return userbench::serve_supervisor();
  if (mode == "--run-plan") return userbench::run_in_process();
  throw userbench::InputError(
      "this program is started by userbench; try 'userbench run cpu --help'");
} catch (const std::exception& error) {
  return userbench::report_error(error);
}
