#pragma once

#include <cstddef>
#include <optional>

// The allocator that `--allocator pool` measures. It puts CPU tensors on huge pages, which stay
// mapped once freed. Link userbench::torch to use it.
namespace userbench {

struct PoolOptions {
  /// Freed memory beyond this goes back to the system. Steps take no page faults while it covers
  /// their temporary tensors. The default is a quarter of the machine's memory.
  std::optional<std::size_t> max_retained_bytes;
};

struct PoolStats {
  std::size_t live_bytes = 0;
  /// Memory that is resident, and kept for later tensors.
  std::size_t retained_bytes = 0;
};

/// From now on every CPU tensor of this process comes from the pool; earlier ones stay valid. Call
/// it before other threads use LibTorch, and before loading the model so that its weights gain too.
/// A second call only changes the options. Throws if another allocator has a higher priority.
void use_pool_allocator(const PoolOptions& options = {});

PoolStats pool_stats();

/// Returns the retained memory to the system. Call it after unloading a model, for example.
void trim_pool();

}  // namespace userbench
