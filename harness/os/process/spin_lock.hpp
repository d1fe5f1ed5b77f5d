#pragma once

#include <atomic>
#include <thread>

namespace userbench {

/// A lock for data that one thread uses all the time and another now and then. Taking it is one
/// exchange, and releasing it a plain store.
class SpinLock {
 public:
  void lock() {
    while (is_taken_.exchange(true, std::memory_order_acquire)) [[unlikely]]
      std::this_thread::yield();
  }
  void unlock() { is_taken_.store(false, std::memory_order_release); }

 private:
  std::atomic<bool> is_taken_{false};
};

}  // namespace userbench
