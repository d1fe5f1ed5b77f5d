#pragma once

#include <optional>
#include <string>
#include <vector>

#include "config/value.hpp"
#include "system/topology.hpp"

// The options of torch.backends.xeon.run_cpu, and the instances that they ask for.
namespace userbench {

struct LauncherPlan {
  std::vector<Placement> instances;
  int cpus_per_instance = 1;
  /// Whether particular CPUs were named, and not just how many.
  bool names_cpus = false;
  /// With the place of the flag that chose it.
  std::optional<Value> allocator;
  std::vector<std::string> warnings;
};

/// Shares `cpus`, which are in the order of usable_cpus(), as the flags in `line` say.
LauncherPlan plan_launcher(const Value& line, const std::vector<Cpu>& cpus);

/// Those of `cpus` that a list such as "0-3,8" names. Throws an InputError if it names others.
std::vector<Cpu> choose_cpus(const Value& list, const std::vector<Cpu>& cpus);

/// One hardware thread of each core.
std::vector<Cpu> physical_cores(std::vector<Cpu> cpus);

/// Sorted.
std::vector<int> ids_of(const std::vector<Cpu>& cpus);

/// "CPUs 0-3, NUMA node 0".
std::string describe_placement(const Placement& placement);

}  // namespace userbench
