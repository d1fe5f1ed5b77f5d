#include <algorithm>
#include <cmath>

#include "os/machine/peaks.hpp"
#include "os/process/usage.hpp"
#include "run/steps/warnings.hpp"
#include "studies/doctor/checks.hpp"
#include "studies/doctor/resolution.hpp"
#include "tests/support/catch.hpp"

namespace userbench {
namespace {

constexpr const char* kCpu = "sys/devices/system/cpu/";

void lay_out(const TemporaryFolder& root, const std::map<std::string, std::string>& files) {
  root.write("proc/self/status", "Cpus_allowed_list:\t0-1\n");
  root.write("proc/self/cgroup", "0::/job\n");
  for (const auto& [name, text] : files)
    root.write(name.starts_with("proc") || name.starts_with("sys") ? name : kCpu + name, text);
}

/// A second of steps on two threads.
std::vector<std::string> warnings_for(const Usage& usage, const std::string& allocator = "system") {
  return find_warnings({},
                       {.settings = {.threads = 2},
                        .processes = {{.steps_ms = {250, 250, 250, 250}, .usage = usage}}},
                       {{"allocator", allocator}});
}

}  // namespace

TEST_CASE("a machine that is set up for measuring passes every check") {
  const TemporaryFolder root;
  lay_out(root, {{"cpu0/cpufreq/scaling_governor", "performance\n"},
                 {"cpu7/cpufreq/scaling_governor", "powersave\n"},
                 {"cpufreq/boost", "0\n"},
                 {"smt/active", "0\n"},
                 {"sys/kernel/mm/transparent_hugepage/enabled", "always [madvise] never\n"},
                 {"proc/loadavg", "0.10 3.00 3.00 1/100 5\n"}});
  for (const Check& check : check_machine(root.path())) {
    CAPTURE(check.name);
    CHECK(check.fitness == Fitness::kGood);
    CHECK(check.command.empty());
  }
}

TEST_CASE("each bad setting comes with the command that fixes it") {
  const TemporaryFolder root;
  lay_out(root, {{"cpu0/cpufreq/scaling_governor", "performance\n"},
                 {"cpu1/cpufreq/scaling_governor", "powersave\n"},
                 {"intel_pstate/no_turbo", "0\n"},
                 {"smt/active", "1\n"},
                 {"sys/kernel/mm/transparent_hugepage/enabled", "always madvise [never]\n"},
                 {"sys/fs/cgroup/job/cpu.max", "150000 100000\n"},
                 {"proc/loadavg", "1.90 0.00 0.00 1/100 5\n"}});
  std::map<std::string, std::string> commands;
  for (const Check& check : check_machine(root.path())) {
    CHECK(check.fitness == Fitness::kBad);
    commands[check.name] = check.command;
  }
  CHECK(commands.size() == 6);
  CHECK(commands["turbo"] == "echo 1 | sudo tee /sys/devices/system/cpu/intel_pstate/no_turbo");
  CHECK(commands["smt"] == "echo off | sudo tee /sys/devices/system/cpu/smt/control");
  CHECK_THAT(commands["governor"], ContainsSubstring("echo performance"));
  CHECK_THAT(commands["huge_pages"], ContainsSubstring("echo madvise"));
}

TEST_CASE("what the kernel does not show is unknown, and a debug build is bad") {
  const TemporaryFolder root;
  lay_out(root, {{"smt/active", "0\n"}, {"proc/cpuinfo", "flags : fpu hypervisor\n"}});
  CHECK(std::ranges::count(check_machine(root.path()), Fitness::kUnknown, &Check::fitness) == 5);
  const auto build = [](const char* torch, const char* own) {
    return check_build({{"pytorch_build_type", torch}, {"build_type", own}}).fitness;
  };
  CHECK(check_build({}).fitness == Fitness::kUnknown);
  CHECK(build("Release", "Release") == Fitness::kGood);
  CHECK(build("Debug", "Release") == Fitness::kBad);
  CHECK(build("Release", "") == Fitness::kBad);
}

TEST_CASE("the smallest change follows the pairs' spread and their number") {
  const std::vector<double> spread_of_two_percent{-0.02, 0, 0.02};
  // Student's quantile at 0.99625 for 15 degrees of freedom is 3.088.
  CHECK_THAT(smallest_change(spread_of_two_percent, 16),
             WithinRel(std::expm1((3.088 + 0.84) * 0.02 / 4), 1e-3));
}

TEST_CASE("peaks scale with the threads up to the machine's") {
  const MachinePeaks peaks{.one_thread = {100, 20}, .all_threads = {300, 50}, .threads = 4};
  CHECK(peaks.for_threads(2).gigaflops == 200);
  CHECK(peaks.for_threads(2).gigabytes == 40);
  CHECK(peaks.for_threads(4).gigaflops == 300);
  CHECK(peaks.for_threads(8).gigaflops == 600);
  CHECK(peaks.for_threads(8).gigabytes == 50);
}

TEST_CASE("a low figure for one thread does not lower the peak that all of them reached") {
  const MachinePeaks peaks{.one_thread = {90, 10}, .all_threads = {400, 50}, .threads = 4};
  CHECK(peaks.for_threads(4).gigaflops == 400);
  CHECK(peaks.for_threads(4).gigabytes == 50);
  CHECK(peaks.for_threads(2).gigaflops == 200);
  CHECK(peaks.for_threads(2).gigabytes == 25);
}

TEST_CASE("steal is read for the CPUs in use, and throttling from the control group") {
  const TemporaryFolder root;
  lay_out(root,
          {{"proc/stat",
            "cpu  1 1 1 1 1 1 1 999 0 0\ncpu0 1 1 1 1 1 1 1 2 0 0\ncpu1 1 1 1 1 1 1 1 30 0 0\n"
            "cpu2 1 1 1 1 1 1 1 500 0 0\n"},
           {"sys/fs/cgroup/job/cpu.stat", "nr_throttled 3\nthrottled_usec 4500\n"}});
  CHECK(machine_usage({}, root.path()).steal_ms == 320);
  CHECK(machine_usage({1}, root.path()).steal_ms == 300);
  CHECK(machine_usage({}, root.path()).throttled_ms == 4.5);
  CHECK(machine_usage({}, root.path() / "nothing") == Usage{});
}

TEST_CASE("each disturbance is named with its figure and a flag") {
  const auto only_warning = [](const Usage& usage, const std::string& allocator = "system") {
    const std::vector<std::string> warnings = warnings_for(usage, allocator);
    REQUIRE(warnings.size() == 1);
    return warnings.front();
  };
  const Usage faulting{.page_faults = 200'000, .user_ms = 1200, .system_ms = 800};
  CHECK_THAT(only_warning(faulting),
             ContainsSubstring("50000 page faults, and 40%") &&
                 ContainsSubstring(InstalledEngines::here().libtorch ? "--allocator pool"
                                                                     : "--allocator tcmalloc"));
  CHECK_THAT(only_warning(faulting, "pool"), !ContainsSubstring("--allocator pool"));
  CHECK_THAT(only_warning({.major_page_faults = 70}), ContainsSubstring("70 page faults waited"));
  CHECK_THAT(only_warning({.involuntary_context_switches = 400}),
             ContainsSubstring("200 times a second") && ContainsSubstring("--cores"));
  CHECK_THAT(only_warning({.steal_ms = 200}), ContainsSubstring("10% of the CPU time (steal)"));
  CHECK_THAT(only_warning({.throttled_ms = 500}),
             ContainsSubstring("25%") && ContainsSubstring("--threads"));
  CHECK(warnings_for({.page_faults = 100,
                      .involuntary_context_switches = 10,
                      .user_ms = 1000,
                      .system_ms = 1000,
                      .steal_ms = 10})
            .empty());
}

}  // namespace userbench
