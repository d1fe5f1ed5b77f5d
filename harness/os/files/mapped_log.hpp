#pragma once

#include <sys/mman.h>

#include <cstddef>
#include <memory>
#include <new>
#include <type_traits>
#include <vector>

namespace userbench {

/// A list that only grows, and whose items never move. It is not on the heap, where it would change
/// how the measured program's memory is laid out and freed.
template <class Item>
class MappedLog {
  static_assert(std::is_trivially_destructible_v<Item>);

 public:
  Item& add(const Item& item) {
    if (next_ == chunk_end_) [[unlikely]]
      next_chunk();
    return *new (next_++) Item(item);
  }

  [[nodiscard]] std::size_t size() const {
    return (used_chunks_ * kChunkItems) - static_cast<std::size_t>(chunk_end_ - next_);
  }
  const Item& operator[](std::size_t index) const {
    return chunks_[index / kChunkItems].get()[index % kChunkItems];
  }

  /// Empties the list, but keeps the memory for the next items.
  void clear() {
    used_chunks_ = 0;
    next_ = chunk_end_ = nullptr;
  }

  void release() {
    clear();
    chunks_.clear();
  }

  [[nodiscard]] std::size_t resident_bytes() const { return chunks_.size() * kChunkBytes; }

 private:
  static constexpr std::size_t kChunkItems = 8192;
  static constexpr std::size_t kChunkBytes = kChunkItems * sizeof(Item);

  struct Unmap {
    void operator()(Item* chunk) const { munmap(chunk, kChunkBytes); }
  };

  void next_chunk() {
    if (used_chunks_ == chunks_.size()) {
      // Populating the chunk at once is cheaper than a page fault every few items.
      void* chunk = mmap(nullptr, kChunkBytes, PROT_READ | PROT_WRITE,
                         MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
      if (chunk == MAP_FAILED) throw std::bad_alloc();
      chunks_.emplace_back(static_cast<Item*>(chunk));
    }
    next_ = chunks_[used_chunks_++].get();
    chunk_end_ = next_ + kChunkItems;
  }

  Item* next_ = nullptr;
  Item* chunk_end_ = nullptr;
  std::size_t used_chunks_ = 0;
  std::vector<std::unique_ptr<Item, Unmap>> chunks_;
};

}  // namespace userbench
