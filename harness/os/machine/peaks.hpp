#pragma once

#include <cstdint>

#include "base/json_fwd.hpp"

namespace userbench {

/// The peak rates of some number of threads, in units of 10^9 a second.
struct Limits {
  /// The rate of float32 multiplications and additions on registers.
  double gigaflops = 0;
  /// The rate of reading from main memory, beyond the caches.
  double gigabytes = 0;

  void json_members(auto& member) {
    member.required("gflops_per_s", gigaflops);
    member.required("gb_per_s", gigabytes);
  }
};

struct MachinePeaks {
  Limits one_thread;
  Limits all_threads;
  int threads = 1;

  /// Scales one thread's peaks by `count`, up to the peaks of all threads. Beyond the number of
  /// threads measured, it assumes that arithmetic keeps scaling and memory bandwidth does not.
  [[nodiscard]] Limits for_threads(std::int64_t count) const;

  void json_members(auto& member) { JSON_EACH(member.required, threads, one_thread, all_threads); }
};

/// Each peak is the best of many short bursts, since noise only slows. Takes about two seconds.
MachinePeaks measure_peaks(int threads);

}  // namespace userbench
