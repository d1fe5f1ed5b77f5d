#include "library/profiler/allocation_watch.hpp"

#include <c10/core/CPUAllocator.h>

#include <mutex>
#include <set>
#include <stdexcept>
#include <unordered_map>

namespace userbench {
namespace {

/// oneDNN frees by address alone, so a block's size is kept here and not in its DataPtr.
class WatchedAllocator : public c10::Allocator {
 public:
  /// The instance is never destroyed, as tensors may outlive everything else.
  static WatchedAllocator& instance() {
    static auto* const allocator = new WatchedAllocator;
    return *allocator;
  }

  void install(AllocationWatch::Listener listener, std::int64_t resident_bytes) {
    const std::scoped_lock lock(mutex_);
    inner_ = c10::GetCPUAllocator();
    c10::SetCPUAllocator(this);
    if (c10::GetCPUAllocator() != this)
      throw std::runtime_error("memory cannot be profiled, as another allocator has priority");
    listener_ = listener;
    resident_bytes_ = resident_bytes;
  }

  void uninstall() {
    const std::scoped_lock lock(mutex_);
    c10::SetCPUAllocator(inner_);
    listener_ = nullptr;
  }

  [[nodiscard]] bool has_allocated(const void* data) {
    const std::scoped_lock lock(mutex_);
    return blocks_.contains(data);
  }

  c10::DataPtr allocate(std::size_t size) override {
    c10::DataPtr made = inner_.load()->allocate(size);
    void* data = made.mutable_get();
    if (data == nullptr) return made;
    const Block block{static_cast<std::int64_t>(size), made.get_context(), made.get_deleter()};
    made.release_context();
    std::unique_lock lock(mutex_);
    // A block that was freed by address after a watch had ended may still be listed here.
    watched_bytes_ -= std::exchange(blocks_[data], block).bytes;
    report(block.bytes, std::move(lock));
    return {data, data, release, c10::kCPU};
  }

  [[nodiscard]] c10::DeleterFnPtr raw_deleter() const override { return release; }
  void copy_data(void* to, const void* from, std::size_t count) const override {
    default_copy_data(to, from, count);
  }

 private:
  struct Block {
    std::int64_t bytes = 0;
    void* context = nullptr;
    c10::DeleterFnPtr deleter = nullptr;
  };

  static void release(void* data) {
    WatchedAllocator& self = instance();
    std::unique_lock lock(self.mutex_);
    const auto entry = self.blocks_.extract(data);
    if (entry.empty()) {
      self.inner_.load()->raw_deallocate(data);
      return;
    }
    self.report(-entry.mapped().bytes, std::move(lock));
    entry.mapped().deleter(entry.mapped().context);
  }

  void report(std::int64_t bytes, std::unique_lock<std::mutex> lock) {
    watched_bytes_ += bytes;
    const std::int64_t live_bytes = resident_bytes_ + watched_bytes_;
    const AllocationWatch::Listener listener = listener_;
    lock.unlock();
    if (listener != nullptr) listener(bytes, live_bytes);
  }

  std::mutex mutex_;
  std::atomic<c10::Allocator*> inner_ = nullptr;
  AllocationWatch::Listener listener_ = nullptr;
  std::unordered_map<const void*, Block> blocks_;
  std::int64_t resident_bytes_ = 0;
  std::int64_t watched_bytes_ = 0;
};

}  // namespace

AllocationWatch::AllocationWatch(Listener listener, const std::vector<at::Tensor>& resident) {
  WatchedAllocator::instance().install(listener, unwatched_bytes(resident));
}

AllocationWatch::~AllocationWatch() { WatchedAllocator::instance().uninstall(); }

std::int64_t unwatched_bytes(const std::vector<at::Tensor>& tensors) {
  std::set<const void*> seen;
  std::int64_t bytes = 0;
  for (const at::Tensor& tensor : tensors) {
    if (!tensor.defined() || !tensor.has_storage()) continue;
    const void* data = tensor.storage().data();
    if (seen.insert(data).second && !WatchedAllocator::instance().has_allocated(data))
      bytes += static_cast<std::int64_t>(tensor.storage().nbytes());
  }
  return bytes;
}

}  // namespace userbench
