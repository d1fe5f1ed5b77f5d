#include "os/memory/page_pool.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <cstdint>
#include <limits>
#include <ranges>

namespace userbench {
namespace {

constexpr std::size_t kPage = PagePool::kPageBytes;
/// Free blocks join only within a segment, so segments are large. Untouched pages cost nothing.
constexpr std::size_t kSegmentBytes = 128 * kPage;

constexpr std::size_t round_up(std::size_t value, std::size_t unit) {
  return (value + unit - 1) / unit * unit;
}

/// The kernel gives huge pages only to aligned ranges.
std::byte* map_aligned(std::size_t bytes) {
  void* mapped =
      mmap(nullptr, bytes + kPage, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapped == MAP_FAILED) return nullptr;
  const auto address = reinterpret_cast<std::uintptr_t>(mapped);
  const std::size_t lead = round_up(address, kPage) - address;
  std::byte* start = static_cast<std::byte*>(mapped) + lead;
  if (lead > 0) munmap(mapped, lead);
  munmap(start + bytes, kPage - lead);
  madvise(start, bytes, MADV_HUGEPAGE);  // where it is refused, small pages still serve
  return start;
}

}  // namespace

PagePool::~PagePool() {
  for (const Segment& segment : segments_) munmap(segment.start, segment.size());
}

void* PagePool::allocate(std::size_t bytes) {
  if (bytes > std::numeric_limits<std::size_t>::max() / 2) return nullptr;
  const std::size_t size = round_up(std::max<std::size_t>(bytes, 1), kAlignment);
  const std::scoped_lock lock(mutex_);
  auto fit = free_by_size_.lower_bound({size, nullptr});
  if (fit == free_by_size_.end()) {
    if (!grow(size)) return nullptr;
    fit = free_by_size_.lower_bound({size, nullptr});
  }
  const auto [found_size, start] = *fit;
  const auto block = blocks_.find(start);
  if (found_size > size) {
    blocks_.emplace_hint(std::next(block), start + size,
                         Block{found_size - size, block->second.segment});
    free_by_size_.emplace(found_size - size, start + size);
  }
  free_by_size_.erase(fit);
  block->second.size = size;
  block->second.is_free = false;
  live_bytes_ += size;
  mark_resident(block);
  return start;
}

bool PagePool::release(void* data) {
  const std::scoped_lock lock(mutex_);
  auto block = blocks_.find(static_cast<std::byte*>(data));
  if (block == blocks_.end() || block->second.is_free) return false;
  live_bytes_ -= block->second.size;
  block->second.is_free = true;
  block = join_free_neighbours(block);
  free_by_size_.emplace(block->second.size, block->first);
  give_back(block, most_retained_);
  return true;
}

void PagePool::retain_at_most(std::size_t bytes) {
  const std::scoped_lock lock(mutex_);
  most_retained_ = bytes;
  give_back_all(bytes);
}

void PagePool::trim() {
  const std::scoped_lock lock(mutex_);
  unmap_free_segments();
  give_back_all(0);
}

PagePool::Bytes PagePool::bytes() const {
  const std::scoped_lock lock(mutex_);
  return {.live = live_bytes_, .retained = retained()};
}

bool PagePool::grow(std::size_t bytes) {
  // The free segments were too small for this request, and would pile up as sizes rise.
  unmap_free_segments();
  const std::size_t needed = round_up(bytes, kPage);
  for (const std::size_t size : {std::max(needed, kSegmentBytes), needed}) {
    std::byte* start = map_aligned(size);
    if (start == nullptr) continue;
    segments_.push_back({start, std::vector<bool>(size / kPage)});
    blocks_.emplace(start, Block{size, &segments_.back()});
    free_by_size_.emplace(size, start);
    return true;
  }
  return false;
}

void PagePool::unmap_free_segments() {
  std::erase_if(segments_, [&](const Segment& segment) {
    if (free_by_size_.erase({segment.size(), segment.start}) == 0) return false;
    blocks_.erase(segment.start);
    resident_bytes_ -=
        kPage * static_cast<std::size_t>(std::ranges::count(segment.is_resident, true));
    munmap(segment.start, segment.size());
    return true;
  });
}

void PagePool::mark_resident(Blocks::iterator block) {
  Segment& segment = *block->second.segment;
  const auto offset = static_cast<std::size_t>(block->first - segment.start);
  for (std::size_t page = offset / kPage; page * kPage < offset + block->second.size; ++page) {
    if (segment.is_resident[page]) continue;
    segment.is_resident[page] = true;
    resident_bytes_ += kPage;
  }
}

PagePool::Blocks::iterator PagePool::join_free_neighbours(Blocks::iterator block) {
  const auto can_join = [&](Blocks::iterator other) {
    return other != blocks_.end() && other->second.is_free &&
           other->second.segment == block->second.segment;
  };
  if (const auto after = std::next(block); can_join(after)) {
    free_by_size_.erase({after->second.size, after->first});
    block->second.size += after->second.size;
    blocks_.erase(after);
  }
  if (block == blocks_.begin() || !can_join(std::prev(block))) return block;
  const auto before = std::prev(block);
  free_by_size_.erase({before->second.size, before->first});
  before->second.size += block->second.size;
  blocks_.erase(block);
  return before;
}

/// Frees pages from the block's end, because the next request takes its start.
void PagePool::give_back(Blocks::iterator block, std::size_t most_retained) {
  Segment& segment = *block->second.segment;
  const auto offset = static_cast<std::size_t>(block->first - segment.start);
  const std::size_t end = (offset + block->second.size) / kPage;
  std::size_t first = end;
  for (; first * kPage >= offset + kPage && retained() > most_retained; --first) {
    if (!segment.is_resident[first - 1]) continue;
    segment.is_resident[first - 1] = false;
    resident_bytes_ -= kPage;
  }
  if (first < end) madvise(segment.start + (first * kPage), (end - first) * kPage, MADV_DONTNEED);
}

void PagePool::give_back_all(std::size_t most_retained) {
  for (const auto& [size, start] : std::views::reverse(free_by_size_))
    give_back(blocks_.find(start), most_retained);
}

}  // namespace userbench
