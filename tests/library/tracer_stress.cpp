// Usage: tracer-stress FILE EVENTS
// 8 threads and 4 processes each record that many numbered spans while two threads flush. After
// each flush it prints how many events have been flushed. Nothing flushes the very last span.

#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cstdio>
#include <thread>

#include "base/errors.hpp"
#include "userbench/time_summary.hpp"

namespace userbench {
namespace {

/// Made before the tracer, so destroyed after whatever that would arrange for the exit.
struct RecordsLast {
  bool is_armed = false;
  ~RecordsLast() {
    if (is_armed) record("last").end();
  }
} records_last;

void record_many(int events) {
  for (int index = 0; index < events; ++index) {
    Scope scope = record("work");
    scope.add_argument("index", index);
  }
}

std::vector<pid_t> start_children(char* program, char* events) {
  std::vector<pid_t> children;
  for (int pair = 0; pair < 2; ++pair) {
    if (children.emplace_back(fork()) == 0) {
      records_last.is_armed = false;
      record_many(std::stoi(events));
      pair == 0 ? _exit(0) : std::exit(0);
    }
    const std::array<char*, 3> arguments{program, events, nullptr};
    posix_spawn(&children.emplace_back(), program, nullptr, nullptr, arguments.data(), environ);
  }
  return children;
}

int stress(char* program, const char* file, char* events) {
  ChromeTracer& tracer = built_in_tracer();
  tracer.share_with_spawned();
  records_last.is_armed = true;
  TimeSummary summary;
  set_default_summary(&summary);
  record("before the children").end();
  const std::vector<pid_t> children = start_children(program, events);

  std::atomic<std::int64_t> flushed = 0;
  const auto keep_flushing = [&](const std::stop_token& stop) {
    while (!stop.stop_requested()) {
      std::printf("%ld\n", flushed += tracer.flush(file).events);
      std::fflush(stdout);
    }
  };
  int failures = 0;
  {
    const std::array flushers{std::jthread(keep_flushing), std::jthread(keep_flushing)};
    std::array<std::jthread, 8> threads;
    for (std::jthread& thread : threads) thread = std::jthread(record_many, std::stoi(events));
    for (const pid_t child : children) {
      int status = 0;
      failures += waitpid(child, &status, 0) == child && status == 0 ? 0 : 1;
    }
  }
  return failures + (summary.statistics().at("work").count == 8L * std::stoi(events) ? 0 : 1);
}

}  // namespace
}  // namespace userbench

int main(int argc, char** argv) try {
  if (argc == 3) return userbench::stress(argv[0], argv[1], argv[2]);
  userbench::record_many(std::stoi(argv[1]));
} catch (const std::exception& error) {
  return userbench::report_error(error);
}
