#pragma once

#include <cstddef>
#include <optional>

// A test on a growing sample is checked several times, so each check gets a share of the error
// rate: half goes to the planned early checks, and half to the last, when time is up. The shares
// add up to at most 1, so the chance that any interval misses the truth stays within that rate.
namespace userbench {

/// The number of samples at the first early check.
inline constexpr std::size_t kFirstCheck = 5;
inline constexpr double kFinalShare = 0.5;

/// The share of the error rate for the check at `samples`, or nothing if none is planned there.
inline std::optional<double> interim_share(std::size_t samples) {
  // Checks come at 5, 7, 10, 14, 20 ... samples, and each takes a quarter of what is left.
  double left = 1 - kFinalShare;
  for (std::size_t check = kFirstCheck; check <= samples; check += ((2 * check) + 3) / 5) {
    if (check == samples) return left / 4;
    left -= left / 4;
  }
  return std::nullopt;
}

}  // namespace userbench
