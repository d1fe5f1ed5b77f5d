#pragma once

#include "os/time/clock.hpp"

namespace userbench {

/// Says when a file that keeps growing may be rewritten whole, so that rewriting stays a small
/// share of the time however large the file gets.
class RewritePace {
 public:
  [[nodiscard]] bool is_due(Clock::time_point now = Clock::now()) const { return now >= due_; }

  /// Notes a rewrite of that many bytes. A small file is always due.
  void note(std::size_t bytes, Clock::time_point start, Clock::time_point end = Clock::now()) {
    constexpr std::size_t kSmallFile = 128 << 10;
    constexpr int kRestFactor = 20;
    due_ = bytes < kSmallFile ? end : end + (kRestFactor * (end - start));
  }

 private:
  Clock::time_point due_;
};

}  // namespace userbench
