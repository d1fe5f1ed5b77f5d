#include "os/machine/peaks.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <barrier>
#include <span>
#include <thread>
#include <vector>

#include "base/errors.hpp"
#include "base/non_copyable.hpp"
#include "os/files/files.hpp"
#include "os/memory/memory.hpp"
#include "os/time/clock.hpp"

namespace userbench {
namespace {

constexpr double kSecondsEach = 0.5;

/// This many independent sums fill two FMA units with a latency of up to six cycles, and still fit
/// in AVX2's sixteen registers.
constexpr std::size_t kChains = 12;
constexpr std::size_t kRounds = 1'000'000;

using Float4 = float __attribute__((vector_size(16)));
using Float8 = float __attribute__((vector_size(32)));
using Float16 = float __attribute__((vector_size(64)));

template <class Vector>
[[gnu::always_inline]] inline void keep(Vector& value) {
  asm volatile(""
               : "+v"(value));  // NOLINT(hicpp-no-assembler): the compiler must not fold the loop
}

#ifdef __clang__
// Clang checks a register's width before inlining, against the function that names it.
[[gnu::target("avx2")]] inline void keep(Float8& value) { asm volatile("" : "+v"(value)); }
[[gnu::target("avx512f")]] inline void keep(Float16& value) { asm volatile("" : "+v"(value)); }
#endif

/// Returns the number of operations. The compiler fuses multiply and add where the target has FMA.
template <class Vector>
[[gnu::always_inline]] inline double multiply_and_add() {
  std::array<Vector, kChains> sums{};
  Vector factor = sums[0] + 0.5F;
  Vector addend = sums[0] + 1.0F;
  keep(factor);
  keep(addend);
  for (std::size_t round = 0; round < kRounds; ++round) {
#pragma GCC unroll 12
    for (Vector& sum : sums) {
      sum = (sum * factor) + addend;
      keep(sum);
    }
  }
  constexpr std::size_t kLanes = sizeof(Vector) / sizeof(float);
  return 2.0 * kLanes * kChains * kRounds;
}

/// Returns the bytes read. Several streams keep more requests in flight than one.
template <class Vector>
[[gnu::always_inline]] inline double read_through(std::span<const std::byte> memory) {
  constexpr std::size_t kStreams = 4;
  const auto* vectors = reinterpret_cast<const Vector*>(memory.data());
  const std::size_t length = memory.size() / sizeof(Vector) / kStreams;
  for (std::size_t index = 0; index < length; ++index) {
#pragma GCC unroll 4
    for (std::size_t stream = 0; stream < kStreams; ++stream) {
      Vector loaded = vectors[(stream * length) + index];
      keep(loaded);
    }
  }
  return static_cast<double>(length * kStreams * sizeof(Vector));
}

/// Reads through `memory`, or does arithmetic if `memory` is empty.
template <class Vector>
[[gnu::always_inline]] inline double burst(std::span<const std::byte> memory) {
  return memory.empty() ? multiply_and_add<Vector>() : read_through<Vector>(memory);
}

[[gnu::target("avx512f")]] double burst_avx512(std::span<const std::byte> memory) {
  return burst<Float16>(memory);
}
[[gnu::target("avx2,fma")]] double burst_avx2(std::span<const std::byte> memory) {
  return burst<Float8>(memory);
}

double widest_burst(std::span<const std::byte> memory) {
  if (__builtin_cpu_supports("avx512f")) return burst_avx512(memory);
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) return burst_avx2(memory);
  return burst<Float4>(memory);
}

/// The highest rate of bursts that all threads run at once, in units of 10^9 a second.
double best_rate(int threads, std::span<const std::byte> memory) {
  const auto count = static_cast<std::size_t>(threads);
  std::vector<double> done(count);
  double best = 0;
  bool is_over = false;
  const Clock::time_point start = Clock::now();
  Clock::time_point burst_start = start;
  std::barrier together(threads, [&]() noexcept {
    best = std::max(best, done.front() * threads / seconds_since(burst_start) / 1e9);
    is_over = best > 0 && seconds_since(start) > kSecondsEach;
    burst_start = Clock::now();
  });
  const std::size_t share = memory.size() / count / sizeof(Float16) * sizeof(Float16);
  {
    std::vector<std::jthread> team;
    team.reserve(count);
    for (std::size_t index = 0; index < count; ++index) {
      team.emplace_back([&, index] {
        while (true) {
          together.arrive_and_wait();
          if (is_over) return;
          done[index] = widest_burst(memory.subspan(index * share, share));
        }
      });
    }
  }
  return best;
}

/// A buffer several times the size of the largest cache, on huge pages where there are any.
class UncachedMemory : NonCopyable {
 public:
  UncachedMemory() {
    constexpr std::int64_t kFewestBytes = std::int64_t{512} << 20U;
    size_ = static_cast<std::size_t>(std::min(
        std::max(kFewestBytes, 4 * sysconf(_SC_LEVEL3_CACHE_SIZE)), physical_memory_bytes() / 8));
    void* mapped = mmap(nullptr, size_, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (mapped == MAP_FAILED)
      throw InputError("cannot map the memory to measure its bandwidth: " + errno_text());
    madvise(mapped, size_, MADV_HUGEPAGE);
    data_ = static_cast<std::byte*>(mapped);
    std::fill_n(data_, size_, std::byte{1});  // untouched pages would all be one page of zeros
  }
  ~UncachedMemory() { munmap(data_, size_); }

  [[nodiscard]] std::span<const std::byte> bytes() const { return {data_, size_}; }

 private:
  std::byte* data_;
  std::size_t size_;
};

}  // namespace

Limits MachinePeaks::for_threads(std::int64_t count) const {
  const auto many = static_cast<double>(count);
  // On a noisy machine, one thread alone may have measured less than its share of all.
  const auto scaled = [&](double one, double all) {
    return std::max(std::min(one * many, all), all * (many / threads));
  };
  return {.gigaflops = scaled(one_thread.gigaflops, all_threads.gigaflops),
          .gigabytes =
              std::min(scaled(one_thread.gigabytes, all_threads.gigabytes), all_threads.gigabytes)};
}

MachinePeaks measure_peaks(int threads) {
  const UncachedMemory memory;
  const auto limits_of = [&](int count) {
    return Limits{.gigaflops = best_rate(count, {}), .gigabytes = best_rate(count, memory.bytes())};
  };
  const Limits one = limits_of(1);
  return {.one_thread = one,
          .all_threads = threads == 1 ? one : limits_of(threads),
          .threads = threads};
}

}  // namespace userbench
