#include "os/machine/cpu_limits.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>
#include <set>
#include <thread>

#include "base/ranges.hpp"
#include "base/sequences.hpp"
#include "base/text.hpp"
#include "os/machine/procfs.hpp"

namespace userbench {
namespace {

std::vector<int> read_allowed_cpus(const fs::path& root) {
  const auto mask = find_entry(read_setting(root / "proc/self/status"), "Cpus_allowed_list");
  auto allowed = parse_ranges(mask.value_or(""), kHighestCpu);
  if (!allowed) {
    allowed.emplace(std::max(1U, std::thread::hardware_concurrency()));
    std::iota(allowed->begin(), allowed->end(), 0);
  }
  // The mask also covers CPUs that could be plugged in but are not.
  if (const auto online =
          parse_ranges(read_setting(root / "sys/devices/system/cpu/online"), kHighestCpu)) {
    std::erase_if(*allowed, [&](int cpu) { return !std::ranges::binary_search(*online, cpu); });
  }
  return *allowed;
}

int count_cores(const fs::path& root, const std::vector<int>& cpus) {
  std::set<std::string> cores;
  for (const int cpu : cpus) {
    const std::string siblings = read_setting(
        root / fmt::format("sys/devices/system/cpu/cpu{}/topology/thread_siblings_list", cpu));
    cores.insert(siblings.empty() ? fmt::to_string(cpu) : siblings);
  }
  return static_cast<int>(cores.size());
}

/// cgroup v2 has "quota period" in one file, and v1 a file for each; "max" or -1 means no limit.
std::optional<double> read_group_quota(const fs::path& group) {
  std::vector<std::string> figures = split(read_setting(group / "cpu.max"), ' ');
  if (figures.size() != 2)
    figures = {read_setting(group / "cpu.cfs_quota_us"), read_setting(group / "cpu.cfs_period_us")};
  const double quota = parse_number(figures[0]).value_or(0);
  const double period = parse_number(figures[1]).value_or(0);
  return quota > 0 && period > 0 ? std::optional(quota / period) : std::nullopt;
}

std::optional<double> read_quota(const fs::path& root) {
  std::optional<double> tightest;
  for (const fs::path& group : control_groups("cpu", root)) {
    const std::optional<double> quota = read_group_quota(group);
    if (quota && (!tightest || *quota < *tightest)) tightest = quota;
  }
  return tightest;
}

}  // namespace

std::vector<fs::path> control_groups(const std::string& controller, const fs::path& root) {
  std::vector<fs::path> groups;
  for (const std::string& line : split(read_setting(root / "proc/self/cgroup"), '\n')) {
    // A line reads "id:controllers:path". In cgroup v2 it names no controllers.
    const std::size_t first = line.find(':');
    const std::size_t second = line.find(':', first + 1);
    if (second == std::string::npos) continue;
    const std::vector<std::string> controllers =
        split(line.substr(first + 1, second - first - 1), ',');
    if (!controllers.empty() && !has_item(controllers, controller)) continue;

    const fs::path mount = root / "sys/fs/cgroup" / (controllers.empty() ? "" : controller);
    for (fs::path group = fs::path(line.substr(second + 1)).relative_path();;
         group = group.parent_path()) {
      groups.push_back(mount / group);
      if (group.empty()) break;
    }
  }
  return groups;
}

int CpuLimits::usable_threads() const {
  return std::max(1, quota && *quota < allowed_cores ? static_cast<int>(*quota) : allowed_cores);
}

CpuLimits read_cpu_limits(const fs::path& root) {
  const std::vector<int> cpus = read_allowed_cpus(root);
  return {
      .allowed_cpus = cpus, .allowed_cores = count_cores(root, cpus), .quota = read_quota(root)};
}

}  // namespace userbench
