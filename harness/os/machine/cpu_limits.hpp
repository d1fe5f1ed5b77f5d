#pragma once

#include <optional>
#include <vector>

#include "os/files/files.hpp"

namespace userbench {

inline constexpr int kHighestCpu = 1 << 16;

/// How much of the machine this process may use.
struct CpuLimits {
  std::vector<int> allowed_cpus;
  /// The physical cores that those CPUs are threads of.
  int allowed_cores = 1;
  /// The tightest quota, in CPUs, of this process's control group and its ancestors.
  std::optional<double> quota;

  /// The thread count to use: one for each core, but no more than the quota can keep running.
  [[nodiscard]] int usable_threads() const;
};

/// `root` is where /proc and /sys are found.
CpuLimits read_cpu_limits(const fs::path& root = "/");

/// The folders of this process's control groups for "cpu" or "memory", and of their ancestors.
std::vector<fs::path> control_groups(const std::string& controller, const fs::path& root = "/");

}  // namespace userbench
