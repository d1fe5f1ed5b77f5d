#pragma once

#include <cstdint>
#include <vector>

#include "os/time/clock.hpp"

namespace userbench {

/// Follows the memory of a process's descendants, such as a DataLoader's workers. A forked process
/// shares most of its pages with its parent, so only those that each has to itself count.
class ChildMemory {
 public:
  /// Takes a reading. `counted` is a descendant whose memory is known otherwise, if there is one.
  void look(int ancestor, int counted);

  [[nodiscard]] std::int64_t peak_bytes() const { return peak_bytes_; }

 private:
  std::int64_t peak_bytes_ = 0;
  /// The resident size at the last full reading, and when the next is due if that size stays.
  std::int64_t resident_bytes_ = 0;
  Clock::time_point due_;
};

}  // namespace userbench
