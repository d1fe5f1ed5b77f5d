#include "os/memory/page_pool.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <catch2/catch_test_macros.hpp>
#include <limits>
#include <random>
#include <span>
#include <thread>

namespace userbench {
namespace {

constexpr std::size_t kPage = PagePool::kPageBytes;
constexpr std::size_t kUnbounded = std::numeric_limits<std::size_t>::max();

using Block = std::span<unsigned char>;

Block filled(PagePool& pool, std::size_t bytes, unsigned char value) {
  const Block block(static_cast<unsigned char*>(pool.allocate(bytes)), bytes);
  std::ranges::fill(block, value);
  return block;
}

bool is_uniform(Block block) {
  return std::ranges::all_of(block, [&](unsigned char value) { return value == block.front(); });
}

/// As the kernel sees it.
std::size_t resident_bytes(Block block) {
  const auto small_page = static_cast<std::size_t>(sysconf(_SC_PAGESIZE));
  std::vector<unsigned char> flags(block.size() / small_page);
  REQUIRE(mincore(block.data(), block.size(), flags.data()) == 0);
  return small_page * static_cast<std::size_t>(std::ranges::count(flags, 1));
}

}  // namespace

TEST_CASE("the pool hands freed memory on to other sizes") {
  PagePool pool(kUnbounded);
  void* first = pool.allocate(3 * kPage);
  void* second = pool.allocate(kPage + 1);
  void* third = pool.allocate(1);
  CHECK(reinterpret_cast<std::uintptr_t>(first) % kPage == 0);
  CHECK(reinterpret_cast<std::uintptr_t>(third) % PagePool::kAlignment == 0);
  CHECK(pool.release(first));
  CHECK(pool.release(second));
  CHECK(pool.allocate(4 * kPage) == first);
  CHECK(pool.bytes().live + pool.bytes().retained == 5 * kPage);
}

TEST_CASE("the pool refuses what is not its own, and what cannot be had") {
  PagePool pool(kUnbounded);
  int foreign = 0;
  void* own = pool.allocate(100);
  CHECK_FALSE(pool.release(&foreign));
  CHECK(pool.release(own));
  CHECK_FALSE(pool.release(own));
  CHECK(pool.allocate(kUnbounded) == nullptr);
  CHECK(pool.allocate(kUnbounded / 4) == nullptr);
  CHECK(pool.allocate(100) != nullptr);
}

TEST_CASE("what the pool does not retain really goes back to the system") {
  PagePool pool(2 * kPage);
  const Block large = filled(pool, 10 * kPage, 1);
  const Block kept = filled(pool, 100, 2);
  CHECK(resident_bytes(large) == 10 * kPage);
  pool.release(large.data());
  CHECK(pool.bytes().retained <= 2 * kPage);
  CHECK(resident_bytes(large) == kPage);
  pool.trim();
  CHECK(resident_bytes(large) == 0);
  CHECK(kept.front() == 2);
}

TEST_CASE("blocks that threads take, pass on and free never overlap or lose their content") {
  PagePool pool(4 * kPage);
  std::mutex mutex;
  std::vector<Block> passed_on(32);
  std::atomic<int> damaged = 0;
  const auto retire = [&](Block block) {
    if (block.empty()) return;
    const bool is_whole = is_uniform(block) && block.front() != 0;
    if (!pool.release(block.data()) || !is_whole) ++damaged;
  };
  const auto work = [&](unsigned char thread) {
    std::mt19937 random(thread);
    for (int round = 0; round < 400; ++round) {
      const std::size_t most = round % 100 == 0 ? 2 * kPage : 5000;
      Block block = filled(pool, 1 + (random() % most), thread);
      {
        const std::scoped_lock lock(mutex);
        std::swap(block, passed_on[random() % passed_on.size()]);
      }
      retire(block);
      if (round % 150 == 0) pool.trim();
    }
  };
  {
    std::vector<std::jthread> threads;
    for (unsigned char thread = 1; thread <= 4; ++thread) threads.emplace_back(work, thread);
  }
  std::ranges::for_each(passed_on, retire);
  CHECK(damaged == 0);
  CHECK(pool.bytes().live == 0);
  CHECK(pool.bytes().retained <= 4 * kPage);
}

}  // namespace userbench
