#pragma once

#include <cstddef>
#include <list>
#include <map>
#include <memory_resource>
#include <mutex>
#include <set>
#include <vector>

#include "base/non_copyable.hpp"

namespace userbench {

/// Hands out blocks of huge pages, and keeps freed ones mapped. Work that repeats therefore takes
/// no page faults after its first rounds. Any thread may allocate, and any other release.
///
/// A request takes the smallest free block that fits, and free neighbours join. So memory passes
/// from one size of tensor to the next, and the pool stays near the most that was live at once.
class PagePool : NonCopyable {
 public:
  static constexpr std::size_t kAlignment = 64;
  static constexpr std::size_t kPageBytes = std::size_t{2} << 20U;

  struct Bytes {
    std::size_t live = 0;
    /// Bytes that are resident but not in use.
    std::size_t retained = 0;
  };

  explicit PagePool(std::size_t most_retained) : most_retained_(most_retained) {}
  ~PagePool();

  /// Returns null when the system has no more memory.
  void* allocate(std::size_t bytes);
  /// Does nothing and returns false unless `data` is a live block of this pool.
  bool release(void* data);

  /// Free pages beyond `bytes` go back to the system, except pages that a live block shares.
  void retain_at_most(std::size_t bytes);
  /// Gives back all the free pages now.
  void trim();

  [[nodiscard]] Bytes bytes() const;

 private:
  struct Segment {
    std::byte* start;
    /// There is one flag for each page of the segment.
    std::vector<bool> is_resident;

    [[nodiscard]] std::size_t size() const { return is_resident.size() * kPageBytes; }
  };

  struct Block {
    std::size_t size;
    Segment* segment;
    bool is_free = true;
  };

  using Blocks = std::pmr::map<std::byte*, Block>;

  bool grow(std::size_t bytes);
  void unmap_free_segments();
  void mark_resident(Blocks::iterator block);
  /// Returns the block that `block` is then part of.
  Blocks::iterator join_free_neighbours(Blocks::iterator block);
  void give_back(Blocks::iterator block, std::size_t most_retained);
  void give_back_all(std::size_t most_retained);
  [[nodiscard]] std::size_t retained() const { return resident_bytes_ - live_bytes_; }

  mutable std::mutex mutex_;
  /// Keeps the bookkeeping away from malloc, which would return its pages too.
  std::pmr::unsynchronized_pool_resource nodes_;
  std::list<Segment> segments_;
  Blocks blocks_{&nodes_};
  std::pmr::set<std::pair<std::size_t, std::byte*>> free_by_size_{&nodes_};
  std::size_t most_retained_;
  std::size_t live_bytes_ = 0;
  std::size_t resident_bytes_ = 0;
};

}  // namespace userbench
