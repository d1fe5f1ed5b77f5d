#pragma once

#include <ATen/core/TensorBody.h>

#include <cstdint>
#include <vector>

#include "base/non_copyable.hpp"

namespace userbench {

/// Wraps LibTorch's CPU allocator while it exists. A process can have only one at a time.
class AllocationWatch : NonCopyable {
 public:
  /// Called on the thread that allocates or frees. `bytes` is negative for a free.
  using Listener = void (*)(std::int64_t bytes, std::int64_t live_bytes);

  /// `resident` are tensors that stay alive throughout, and count as live however old they are.
  AllocationWatch(Listener listener, const std::vector<at::Tensor>& resident);
  ~AllocationWatch();
};

/// The size of the tensors' distinct storages, except those that a watch saw allocated.
std::int64_t unwatched_bytes(const std::vector<at::Tensor>& tensors);

}  // namespace userbench
