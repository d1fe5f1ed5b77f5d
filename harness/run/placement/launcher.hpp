#pragma once

#include <optional>
#include <string>
#include <vector>

#include "os/input/value.hpp"
#include "os/machine/topology.hpp"

// The options of torch.backends.xeon.run_cpu, and the instances that they ask for.
namespace userbench {

struct LauncherPlan {
  std::vector<Placement> instances;
  int cpus_per_instance = 1;
  /// Whether particular CPUs were named, and not just how many.
  bool names_cpus = false;
  std::vector<std::string> warnings;
};

/// Shares `cpus`, which are in the order of usable_cpus(), as the flags in `line` say.
LauncherPlan plan_launcher(const Value& line, const std::vector<Cpu>& cpus);

/// Gives each instance that many physical cores. Throws an InputError if too few instances fit.
LauncherPlan share_cores(const std::vector<Cpu>& cpus, std::optional<int> count, int cores_each);

/// Returns how many instances the flags give on any machine, unless that depends on its CPUs.
std::optional<int> instances_named_in(const Value& line);

/// Returns the allocator that the flags choose, with the place of that flag.
std::optional<Value> allocator_in_launcher_flags(const Value& line);

}  // namespace userbench
