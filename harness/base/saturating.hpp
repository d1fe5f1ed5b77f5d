#pragma once

#include <cstdint>
#include <limits>

// Counts and times from a file can have any value, so these functions do not overflow: a result
// that is out of range stays at the nearest end of the range.
namespace userbench {

inline std::int64_t saturating_sum(std::int64_t a, std::int64_t b) {
  using Range = std::numeric_limits<std::int64_t>;
  std::int64_t sum = 0;
  if (!__builtin_add_overflow(a, b, &sum)) return sum;
  return b < 0 ? Range::min() : Range::max();
}

inline std::int64_t saturating_difference(std::int64_t a, std::int64_t b) {
  using Range = std::numeric_limits<std::int64_t>;
  std::int64_t difference = 0;
  if (!__builtin_sub_overflow(a, b, &difference)) return difference;
  return b < 0 ? Range::max() : Range::min();
}

inline void add_to(std::int64_t& total, std::int64_t more) { total = saturating_sum(total, more); }

}  // namespace userbench
