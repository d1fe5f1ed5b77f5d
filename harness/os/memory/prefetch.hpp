#pragma once

namespace userbench {

/// Prefetches for writing the cache line a kilobyte past `place`, which need not be mapped.
inline void prefetch_ahead_for_writing(const void* place) {
  asm("prefetchw 1024(%0)" : : "r"(place));
}

}  // namespace userbench
