#include "userbench/pool_allocator.hpp"

#include <c10/core/CPUAllocator.h>

#include <mutex>

#include "os/memory/memory.hpp"
#include "os/memory/page_pool.hpp"

namespace userbench {
namespace {

/// The pool is never destroyed, as tensors may outlive everything else.
PagePool& tensor_pool() {
  static auto* const pool = new PagePool(0);
  return *pool;
}

class PoolAllocator : public c10::Allocator {
 public:
  static void install() {
    static auto* const allocator = new PoolAllocator;
    replaced = c10::GetCPUAllocator();
    c10::SetCPUAllocator(allocator);
    TORCH_CHECK(c10::GetCPUAllocator() == allocator,
                "the pool cannot be used, as another CPU allocator has priority");
  }

  c10::DataPtr allocate(std::size_t size) override {
    void* data = size == 0 ? nullptr : tensor_pool().allocate(size);
    TORCH_CHECK_WITH(OutOfMemoryError, size == 0 || data != nullptr,
                     "the pool can't allocate memory: you tried to allocate ", size, " bytes");
    c10::profiledCPUMemoryReporter().New(data, size);
    return {data, data, release, c10::kCPU};
  }

  [[nodiscard]] c10::DeleterFnPtr raw_deleter() const override { return release; }
  void copy_data(void* to, const void* from, std::size_t count) const override {
    default_copy_data(to, from, count);
  }

 private:
  static void release(void* data) {
    if (data == nullptr) return;
    c10::profiledCPUMemoryReporter().Delete(data);
    // oneDNN frees through whichever allocator is current, even what it took from an earlier one.
    if (!tensor_pool().release(data)) replaced->raw_deallocate(data);
  }

  static inline c10::Allocator* replaced = nullptr;
};

}  // namespace

void use_pool_allocator(const PoolOptions& options) {
  tensor_pool().retain_at_most(
      options.max_retained_bytes.value_or(static_cast<std::size_t>(physical_memory_bytes() / 4)));
  static std::once_flag installed;
  std::call_once(installed, PoolAllocator::install);
}

PoolStats pool_stats() {
  const PagePool::Bytes bytes = tensor_pool().bytes();
  return {.live_bytes = bytes.live, .retained_bytes = bytes.retained};
}

void trim_pool() { tensor_pool().trim(); }

}  // namespace userbench
