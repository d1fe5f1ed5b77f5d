#include "library/counting/counting_server.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <set>
#include <thread>

#include "library/counting/counting_wire.hpp"
#include "library/timer/libtorch.hpp"
#include "os/machine/machine.hpp"
#include "os/process/process.hpp"
#include "protocol/messages.hpp"

#if __has_include(<valgrind/callgrind.h>)
#include <valgrind/callgrind.h>
#define USERBENCH_CAN_COUNT true
#else
#define USERBENCH_CAN_COUNT false
#define CALLGRIND_START_INSTRUMENTATION
#define CALLGRIND_STOP_INSTRUMENTATION
#define CALLGRIND_ZERO_STATS
#define CALLGRIND_DUMP_STATS
#endif

namespace userbench {
namespace {

/// Warm-up runs let lazy set-up, symbol binding and TorchScript's optimiser finish.
constexpr std::int64_t kMostWarmupRuns = 10;
constexpr std::int64_t kFewestWarmupRuns = 3;

[[gnu::noinline]] void count_loop(const Loop& loop, std::int64_t number) {
  CALLGRIND_ZERO_STATS;
  loop(number);
  CALLGRIND_DUMP_STATS;
}

/// OpenMP copies the environment to the heap, and some operators search it on each call, so a count
/// would differ from one shell or CI job to the next.
void drop_incidental_variables(const std::set<std::string>& given) {
  for (const auto& [name, value] : environment_variables()) {
    const bool tunes =
        is_tuning_variable(name) || name.starts_with("TORCH_") || name.starts_with("PYTORCH_");
    // LD_PRELOAD is always dropped, because it names Valgrind's own libraries.
    if (name == "LD_PRELOAD" || !(tunes || given.contains(name))) unsetenv(name.c_str());
  }
}

/// LLVM's OpenMP keeps a file for each process, which stays if that one is killed or calls _exit().
/// A later process with the same id then starts OpenMP another way, which shifts its heap.
void remove_openmp_registration() {
  unlink(fmt::format("/dev/shm/__KMP_REGISTERED_LIB_{}_{}", getpid(), getuid()).c_str());
}

Json answer(const Json& request, const CountedTask& run_task) {
  try {
    const std::int64_t number = request.at("number");
    const int repeats = request.at("repeats");
    const int threads = request.at("threads");
    const ThreadCountScope during_setup(threads);
    run_task(request.at("task"), [&](const Loop& loop) {
      const ThreadCountScope whatever_setup_did(threads);
      loop(std::clamp(number, kFewestWarmupRuns, kMostWarmupRuns));
      CALLGRIND_START_INSTRUMENTATION;
      for (int repeat = 0; repeat < repeats; ++repeat) count_loop(loop, number);
      CALLGRIND_STOP_INSTRUMENTATION;
    });
    Fields environment = describe_loaded_libtorch();
    environment.merge(describe_process());
    return {{"pid", getpid()}, {"isa", instruction_set()}, {"environ", environment}};
  } catch (const std::exception& error) {
    return error_reply(error);
  }
}

/// Ends the process after `work`, which runs on a new thread. Such a thread has its own stack and
/// heap, whose layout does not depend on the start-up.
[[noreturn]] void end_on_new_thread(const std::function<void()>& work) {
  // Callgrind counts every thread, and on a busy machine this one may not run again until the loop
  // does. So `work` waits until this thread is inside a write that the pipe has no room to finish.
  const Pipe pipe = make_pipe();
  const std::string too_long(
      2 * static_cast<std::size_t>(fcntl(pipe.write_end.get(), F_GETPIPE_SZ)), ' ');
  const std::jthread thread([&] {
    try {
      if (char byte = 0; read(pipe.read_end.get(), &byte, 1) == 1) work();
    } catch (const std::exception& error) {
      std::fprintf(stderr, "%s\n", error.what());
    }
    remove_openmp_registration();
    std::fflush(nullptr);
    _exit(0);
  });
  write_all(pipe.write_end.get(), too_long);
  _exit(1);
}

[[noreturn]] void take_request(const CountedTask& run_task) noexcept {
  die_with_parent();
  try {
    const Json request = Json::parse(read_file(counting::shared_file(counting::kRequestFile)));
    drop_incidental_variables(request.at("variables"));
    remove_openmp_registration();
    end_on_new_thread([&] {
      const Json reply = answer(request, run_task);
      write_file_quickly(counting::shared_file(counting::kReplyFile), dump_line(reply));
    });
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    _exit(0);
  }
}

}  // namespace

void serve_counts(const CountedTask& run_task) {
  // Valgrind would leave a core file in the user's folder.
  constexpr rlimit kNoCore{};
  setrlimit(RLIMIT_CORE, &kNoCore);
  // Nothing here may allocate, or a task's heap would depend on the tasks before it.
  for (char byte = 0; read(kRequestDescriptor, &byte, 1) == 1;) {
    const pid_t child = fork();
    if (child < 0) _exit(1);
    if (child == 0) take_request(run_task);
    int status = 0;
    while (waitpid(child, &status, 0) < 0 && errno == EINTR) {
    }
    write_all(kReplyDescriptor, {reinterpret_cast<const char*>(&status), sizeof status});
  }
  _exit(0);
}

bool can_count() { return USERBENCH_CAN_COUNT; }

}  // namespace userbench
