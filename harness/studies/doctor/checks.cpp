#include "studies/doctor/checks.hpp"

#include <set>

#include "base/sequences.hpp"
#include "base/text.hpp"
#include "base/units.hpp"
#include "os/machine/cpu_limits.hpp"
#include "os/machine/machine.hpp"
#include "os/machine/procfs.hpp"

namespace userbench {
namespace {

using enum Fitness;

constexpr const char* kCpuFolder = "sys/devices/system/cpu";
constexpr const char* kHidden = "not shown by the kernel, as in most virtual machines";

/// A machine is busy above this many runnable tasks per CPU, averaged over the last minute.
constexpr double kBusyLoad = 0.25;

std::string write_command(std::string_view value, const fs::path& file) {
  return fmt::format("echo {} | sudo tee /{}", value, file.string());
}

Check governor(const fs::path& root, const CpuLimits& limits) {
  std::set<std::string> names;
  for (const int cpu : limits.allowed_cpus)
    names.insert(
        read_setting(root / kCpuFolder / fmt::format("cpu{}/cpufreq/scaling_governor", cpu)));
  names.erase("");
  if (names.empty()) return {"governor", kUnknown, kHidden};
  const std::string found = join({names.begin(), names.end()}, ", ");
  if (found == "performance") return {"governor", kGood, found};
  return {"governor", kBad, found, "the clock follows the load, so early steps are slower",
          write_command("performance", fs::path(kCpuFolder) / "cpu*/cpufreq/scaling_governor")};
}

Check turbo(const fs::path& root) {
  for (const auto& [file, off] :
       {std::pair{"intel_pstate/no_turbo", "1"}, std::pair{"cpufreq/boost", "0"}}) {
    const std::string value = read_setting(root / kCpuFolder / file);
    if (value.empty()) continue;
    if (value == off) return {"turbo", kGood, "off"};
    return {"turbo", kBad, "on", "the clock depends on temperature and on the other cores",
            write_command(off, fs::path(kCpuFolder) / file)};
  }
  return {"turbo", kUnknown, kHidden};
}

Check smt(const fs::path& root, const CpuLimits& limits) {
  const std::string active = read_setting(root / kCpuFolder / "smt/active");
  if (active == "1" || std::ssize(limits.allowed_cpus) > limits.allowed_cores) {
    return {"smt", kBad, "on", "whatever runs on a core's other thread slows the step",
            write_command("off", fs::path(kCpuFolder) / "smt/control")};
  }
  const std::string flags = find_entry(read_setting(root / "proc/cpuinfo"), "flags").value_or("");
  if (has_item(split(flags, ' '), "hypervisor"))
    return {"smt", kUnknown, "off in this virtual machine, but its host may share the cores"};
  return active.empty() ? Check{"smt", kUnknown, kHidden} : Check{"smt", kGood, "off"};
}

Check huge_pages(const fs::path& root) {
  const std::optional<std::string> mode = huge_page_mode(root);
  if (!mode) return {"huge_pages", kUnknown, "not shown by the kernel"};
  if (mode != "never") return {"huge_pages", kGood, *mode};
  return {"huge_pages", kBad, *mode, "--allocator pool gets small pages, and gains less",
          write_command("madvise", "sys/kernel/mm/transparent_hugepage/enabled")};
}

Check quota(const CpuLimits& limits) {
  const std::string cpus = format_count(limits.allowed_cpus.size(), "CPU");
  if (!limits.quota) return {"quota", kGood, "none, on " + cpus};
  const std::string found = fmt::format("{:g} of {}", *limits.quota, cpus);
  if (*limits.quota >= static_cast<double>(limits.allowed_cpus.size()))
    return {"quota", kGood, found};
  return {"quota", kBad, found, "steps stall when it runs out; a set of whole CPUs is steadier",
          fmt::format("docker run --cpuset-cpus 0-{} ...  # in place of --cpus",
                      limits.usable_threads() - 1)};
}

Check load(const fs::path& root, const CpuLimits& limits) {
  const std::vector<std::string> figures = split(read_setting(root / "proc/loadavg"), ' ');
  const std::optional<double> average = figures.empty() ? std::nullopt : parse_number(figures[0]);
  if (!average) return {"load", kUnknown, "not shown by the kernel"};
  const std::string found = fmt::format("{:.2f} over the last minute", *average);
  if (*average <= kBusyLoad * static_cast<double>(limits.allowed_cpus.size()))
    return {"load", kGood, found};
  return {"load", kBad, found, "other programs take turns with the steps; stop them, or wait",
          "ps -eo pcpu,pid,comm --sort=-pcpu | head"};
}

}  // namespace

std::vector<Check> check_machine(const fs::path& root) {
  const CpuLimits limits = read_cpu_limits(root);
  return {governor(root, limits), turbo(root),   smt(root, limits),
          huge_pages(root),       quota(limits), load(root, limits)};
}

Check check_build(const Fields& worker) {
  const std::optional<std::string> torch = field<std::string>(worker, "pytorch_build_type");
  const std::optional<std::string> own = field<std::string>(worker, "build_type");
  if (!torch) return {"build", kUnknown, worker.empty() ? "no worker ran" : "not reported"};
  const std::string found =
      fmt::format("LibTorch {}, worker {}", *torch, own == "" ? "unoptimised" : own.value_or("?"));
  if (torch == "Debug")
    return {"build", kBad, found, "every operator is slow; build against a release of LibTorch"};
  if (own != "Debug" && own != "") return {"build", kGood, found};
  return {"build", kBad, found, "the built-in models and the profiler are slow",
          "cmake -B build -DCMAKE_BUILD_TYPE=Release && cmake --build build"};
}

Check check_rival(std::optional<int> pid) {
  if (!pid) return {"other_runs", kGood, "none"};
  return {"other_runs", kBad, fmt::format("process {} is measuring", *pid),
          "two runs at once spoil each other's figures, and the figures below; wait for it to end",
          fmt::format("ps -o etime,args -p {}", *pid)};
}

}  // namespace userbench
