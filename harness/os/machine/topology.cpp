#include "os/machine/topology.hpp"

#include <hwloc.h>

#include <algorithm>
#include <memory>
#include <tuple>

#include "base/errors.hpp"
#include "base/non_copyable.hpp"
#include "base/ranges.hpp"
#include "os/files/files.hpp"

namespace userbench {
namespace {

using Bitmap = std::unique_ptr<hwloc_bitmap_s, decltype(&hwloc_bitmap_free)>;

Bitmap bitmap_of(const std::vector<int>& members = {}) {
  Bitmap bitmap(hwloc_bitmap_alloc(), hwloc_bitmap_free);
  for (const int member : members) hwloc_bitmap_set(bitmap.get(), static_cast<unsigned>(member));
  return bitmap;
}

class Topology : NonCopyable {
 public:
  Topology() {
    hwloc_topology_init(&handle_);
    if (hwloc_topology_load(handle_) == 0) return;
    const std::string cause = errno_text();
    hwloc_topology_destroy(handle_);
    throw InputError("hwloc cannot tell this machine's cores: " + cause);
  }
  ~Topology() { hwloc_topology_destroy(handle_); }

  [[nodiscard]] hwloc_topology_t get() const { return handle_; }

 private:
  hwloc_topology_t handle_ = nullptr;
};

/// Restores the calling thread's CPU and memory binding when it is destroyed.
class SavedBinding : NonCopyable {
 public:
  explicit SavedBinding(hwloc_topology_t topology)
      : topology_(topology),
        has_nodes_(hwloc_get_membind(topology, nodes_.get(), &policy_, kMemoryFlags) == 0) {
    hwloc_get_cpubind(topology, cpus_.get(), HWLOC_CPUBIND_THREAD);
  }
  ~SavedBinding() {
    hwloc_set_cpubind(topology_, cpus_.get(), HWLOC_CPUBIND_THREAD);
    if (!has_nodes_) return;
    hwloc_set_membind(topology_, nodes_.get(),
                      policy_ == HWLOC_MEMBIND_FIRSTTOUCH ? HWLOC_MEMBIND_DEFAULT : policy_,
                      kMemoryFlags);
  }

  static constexpr int kMemoryFlags = HWLOC_MEMBIND_THREAD | HWLOC_MEMBIND_BYNODESET;

 private:
  hwloc_topology_t topology_;
  Bitmap cpus_ = bitmap_of();
  Bitmap nodes_ = bitmap_of();
  hwloc_membind_policy_t policy_ = HWLOC_MEMBIND_DEFAULT;
  bool has_nodes_;
};

void bind_thread(hwloc_topology_t topology, const Placement& placement) {
  // On another machine's topology, hwloc would only pretend to bind.
  if (hwloc_topology_is_thissystem(topology) == 0) {
    throw InputError(
        "cannot pin to a topology that is not this machine's; add --dryrun, or unset "
        "HWLOC_SYNTHETIC and HWLOC_XMLFILE");
  }
  if (hwloc_set_cpubind(topology, bitmap_of(placement.cpus).get(), HWLOC_CPUBIND_THREAD) != 0)
    throw InputError("cannot pin to CPUs {}: {}", format_ranges(placement.cpus), errno_text());
  if (placement.nodes.empty() || hwloc_get_nbobjs_by_type(topology, HWLOC_OBJ_NUMANODE) < 2) return;
  if (hwloc_set_membind(topology, bitmap_of(placement.nodes).get(), HWLOC_MEMBIND_BIND,
                        SavedBinding::kMemoryFlags | HWLOC_MEMBIND_STRICT) != 0) {
    throw InputError(
        "cannot bind memory to NUMA node {}: {}; add --disable-numactl to --launcher-args",
        format_ranges(placement.nodes), errno_text());
  }
}

}  // namespace

std::vector<Cpu> usable_cpus() {
  const Topology topology;
  // hwloc has left out what a cpuset forbids, but not what taskset does.
  const Bitmap allowed = bitmap_of();
  if (hwloc_get_cpubind(topology.get(), allowed.get(), HWLOC_CPUBIND_THREAD) != 0)
    hwloc_bitmap_fill(allowed.get());
  std::vector<Cpu> cpus;
  for (hwloc_obj_t thread = hwloc_get_obj_by_type(topology.get(), HWLOC_OBJ_PU, 0);
       thread != nullptr; thread = thread->next_cousin) {
    if (hwloc_bitmap_isset(allowed.get(), thread->os_index) == 0) continue;
    const hwloc_obj* core = hwloc_get_ancestor_obj_by_type(topology.get(), HWLOC_OBJ_CORE, thread);
    cpus.push_back({.id = static_cast<int>(thread->os_index),
                    .core = static_cast<int>((core == nullptr ? thread : core)->logical_index),
                    .node = std::max(0, hwloc_bitmap_first(thread->nodeset))});
  }
  std::ranges::sort(cpus, {}, [](const Cpu& cpu) { return std::tie(cpu.node, cpu.core, cpu.id); });
  return cpus;
}

void start_placed(const Placement& placement, const std::function<void()>& start) {
  if (placement.cpus.empty()) {
    start();
    return;
  }
  static const Topology topology;
  const SavedBinding saved(topology.get());
  bind_thread(topology.get(), placement);
  start();
}

}  // namespace userbench
