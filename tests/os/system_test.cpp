#include <csignal>

#include "base/errors.hpp"
#include "os/machine/cpu_limits.hpp"
#include "os/memory/memory.hpp"
#include "os/process/process.hpp"
#include "os/time/quick_clock.hpp"
#include "os/time/ticks.hpp"
#include "tests/support/catch.hpp"

namespace userbench {
namespace {

/// Four cores, whose second threads are CPUs 4 to 7.
void lay_out_machine(const TemporaryFolder& root, const std::string& allowed) {
  root.write("proc/self/status", "Name:\tx\nCpus_allowed_list:\t" + allowed + "\n");
  root.write("sys/devices/system/cpu/online", "0-7\n");
  for (int cpu = 0; cpu < 8; ++cpu) {
    root.write(
        "sys/devices/system/cpu/cpu" + std::to_string(cpu) + "/topology/thread_siblings_list",
        std::to_string(cpu % 4) + "," + std::to_string((cpu % 4) + 4));
  }
}

/// Counts readings and not time, so that a busy machine checks as many as an idle one.
std::int64_t largest_error_of_quick_clock_ns() {
  QuickClock clock;
  std::int64_t largest_ns = 0;
  for (int reading = 0; reading < 1'000'000; ++reading) {
    const std::int64_t before_ns = monotonic_ns();
    const std::int64_t quick_ns = clock.now_ns();
    largest_ns = std::max({largest_ns, before_ns - quick_ns, quick_ns - monotonic_ns()});
  }
  return largest_ns;
}

}  // namespace

TEST_CASE("the default thread count is the allowed physical cores") {
  const TemporaryFolder root;
  lay_out_machine(root, "0-63");
  CHECK(read_cpu_limits(root.path()).allowed_cpus.size() == 8);
  CHECK(read_cpu_limits(root.path()).usable_threads() == 4);
  lay_out_machine(root, "0-1,4");
  CHECK(read_cpu_limits(root.path()).usable_threads() == 2);
}

TEST_CASE("the tightest quota of a control group and its ancestors caps the threads") {
  const TemporaryFolder root;
  lay_out_machine(root, "0-7");
  SECTION("version 2") {
    root.write("proc/self/cgroup", "0::/pod/job\n");
    root.write("sys/fs/cgroup/pod/job/cpu.max", "max 100000\n");
    root.write("sys/fs/cgroup/pod/cpu.max", "250000 100000\n");
    root.write("sys/fs/cgroup/cpu.max", "800000 100000\n");
    CHECK(read_cpu_limits(root.path()).quota == 2.5);
    CHECK(read_cpu_limits(root.path()).usable_threads() == 2);
  }
  SECTION("version 1, in a container that sees only its own group") {
    root.write("proc/self/cgroup", "4:memory:/docker/abc\n3:cpu,cpuacct:/docker/abc\n");
    root.write("sys/fs/cgroup/cpu/cpu.cfs_quota_us", "50000\n");
    root.write("sys/fs/cgroup/cpu/cpu.cfs_period_us", "100000\n");
    CHECK(read_cpu_limits(root.path()).quota == 0.5);
    CHECK(read_cpu_limits(root.path()).usable_threads() == 1);
  }
}

TEST_CASE("a container's memory limit bounds what is available") {
  const TemporaryFolder root;
  root.write("proc/meminfo", "MemAvailable:  1000 kB\n");
  CHECK(available_memory_bytes(root.path()) == 1'024'000);
  SECTION("version 2, whose file cache can be freed") {
    root.write("proc/self/cgroup", "0::/pod/job\n");
    root.write("sys/fs/cgroup/pod/job/memory.max", "max\n");
    root.write("sys/fs/cgroup/pod/memory.max", "5000\n");
    root.write("sys/fs/cgroup/pod/memory.current", "3000\n");
    root.write("sys/fs/cgroup/pod/memory.stat", "anon 2300\nactive_file 200\ninactive_file 500\n");
    CHECK(available_memory_bytes(root.path()) == 2700);
  }
  SECTION("version 1") {
    root.write("proc/self/cgroup", "4:memory:/docker/abc\n");
    root.write("sys/fs/cgroup/memory/memory.limit_in_bytes", "5000\n");
    root.write("sys/fs/cgroup/memory/memory.usage_in_bytes", "1000\n");
    CHECK(available_memory_bytes(root.path()) == 4000);
  }
}

TEST_CASE("an atomic file leaves no trace until it is committed") {
  const TemporaryFolder folder;
  folder.write("a.json", "old");
  {
    AtomicFile abandoned(folder.path() / "a.json");
    abandoned.write("new");
    CHECK_FALSE(abandoned.commit_if_new());
  }
  CHECK(read_file(folder.path() / "a.json") == "old");
  CHECK(std::distance(fs::directory_iterator(folder.path()), {}) == 1);
}

TEST_CASE("writing through a link keeps the link") {
  const TemporaryFolder folder;
  fs::create_symlink("target", folder.path() / "link");
  write_file(folder.path() / "link", "text");
  CHECK(fs::is_symlink(folder.path() / "link"));
  CHECK(read_file(folder.path() / "target") == "text");
}

TEST_CASE("a child process reports how it ended") {
  const auto later = Clock::now() + std::chrono::minutes(10);
  CHECK(ChildProcess({.arguments = {"sh", "-c", "exit $CODE"}, .variables = {{"CODE", "7"}}})
            .finish(later)
            .code == 7);
  CHECK(Clock::now() < later);
  CHECK(ChildProcess({.arguments = {"sleep", "600"}}).finish(Clock::now()).signal == SIGKILL);
  CHECK_THROWS_WITH(ChildProcess({.arguments = {"/no/such/program"}}),
                    ContainsSubstring("No such file"));
  CHECK(capture_output({"echo", "text"}) == "text");
  CHECK_FALSE(capture_output({"false"}));
}

TEST_CASE("ticks convert to the monotonic clock") {
  TickClock clock;
  const auto spin_past = [](std::int64_t ns) {
    while (monotonic_ns() < ns) {
    }
    return monotonic_ns();
  };
  constexpr std::int64_t kMarginNs = 2'000'000;
  const std::int64_t before = spin_past(monotonic_ns() + (10 * kMarginNs));
  spin_past(before + kMarginNs);
  const std::int64_t ticks = clock.now();
  const std::int64_t after = spin_past(monotonic_ns() + kMarginNs);
  clock.calibrate();
  CHECK(clock.to_ns(ticks) > before);
  CHECK(clock.to_ns(ticks) < after);
}

TEST_CASE("the quick clock is never far from the true one") {
  // A hypervisor can shift one clock against the other at any moment. An error of ours would show
  // in every attempt.
  constexpr std::int64_t kLimitNs = 2000;
  std::int64_t error_ns = kLimitNs;
  for (int attempt = 0; attempt < 10 && error_ns >= kLimitNs; ++attempt)
    error_ns = largest_error_of_quick_clock_ns();
  CHECK(error_ns < kLimitNs);
}

}  // namespace userbench
