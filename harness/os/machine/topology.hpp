#pragma once

#include <functional>
#include <vector>

#include "base/json_fwd.hpp"

namespace userbench {

/// One hardware thread.
struct Cpu {
  /// The CPU's number, as the kernel and taskset use it.
  int id = 0;
  /// The threads of one physical core share this number.
  int core = 0;
  int node = 0;
};

/// The CPUs that this process may use, sorted by NUMA node and then core. hwloc's HWLOC_SYNTHETIC
/// and HWLOC_XMLFILE substitute another machine's topology for this one's.
std::vector<Cpu> usable_cpus();

/// Where a process runs and takes its memory from. An empty list leaves that to the kernel.
struct Placement {
  std::vector<int> cpus;
  std::vector<int> nodes;

  bool operator==(const Placement&) const = default;

  JSON_MEMBERS(cpus, nodes)
};

/// Calls `start` with this thread bound to `placement`, so that a process which it starts is bound
/// from its first instruction. Throws an InputError if the kernel refuses.
void start_placed(const Placement& placement, const std::function<void()>& start);

}  // namespace userbench
