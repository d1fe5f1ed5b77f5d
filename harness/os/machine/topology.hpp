#pragma once

#include <functional>
#include <vector>

namespace userbench {

/// One hardware thread.
struct Cpu {
  /// As the kernel and taskset number it.
  int id = 0;
  /// Equal for the threads of one physical core.
  int core = 0;
  int node = 0;
};

/// Those that this process may use, in the order of NUMA nodes and then cores. hwloc's
/// HWLOC_SYNTHETIC and HWLOC_XMLFILE put another machine in this one's place.
std::vector<Cpu> usable_cpus();

/// Where a process runs and takes its memory from. An empty list leaves that to the kernel.
struct Placement {
  std::vector<int> cpus;
  std::vector<int> nodes;

  bool operator==(const Placement&) const = default;
};

/// Calls `start` with this thread placed so, which a process that it starts inherits from its first
/// instruction on. Throws an InputError if the kernel refuses.
void start_placed(const Placement& placement, const std::function<void()>& start);

}  // namespace userbench
