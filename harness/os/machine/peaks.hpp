#pragma once

#include <cstdint>

namespace userbench {

/// The most that some number of threads can do, in units of 10^9 a second.
struct Limits {
  /// Float32 multiplications and additions, from registers.
  double gigaflops = 0;
  /// Read from memory, beyond the caches.
  double gigabytes = 0;
};

struct MachinePeaks {
  Limits one_thread;
  Limits all_threads;
  int threads = 1;

  /// In proportion to the threads, up to the figure for all. Past the threads that were measured,
  /// arithmetic is taken to scale on, and memory not to.
  [[nodiscard]] Limits for_threads(std::int64_t count) const;
};

/// Each is the best of many short bursts, since noise only ever slows. It takes about two seconds.
MachinePeaks measure_peaks(int threads);

}  // namespace userbench
