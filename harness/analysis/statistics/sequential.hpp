#pragma once

#include <cstddef>
#include <optional>

// A test on a growing sample is checked several times, so each check gets a share of the error
// rate. The shares add up to two fifths of it. The rest is a reserve for processes that are
// either fast or slow by chance, for which Student's distribution is too hopeful.
namespace userbench {

/// The number of samples at the first early check.
inline constexpr std::size_t kFirstCheck = 5;
inline constexpr double kFinalShare = 0.15;

/// The share of the error rate for the check at `samples`, or nothing if none is planned there.
inline std::optional<double> interim_share(std::size_t samples) {
  if (samples == kFirstCheck) return 1.0 / 8;
  // Later checks come at 7, 10, 14, 20 ... samples, and each takes a quarter of what is left.
  double left = 1.0 / 8;
  for (std::size_t check = kFirstCheck + 2; check <= samples; check += ((2 * check) + 3) / 5) {
    if (check == samples) return left / 4;
    left -= left / 4;
  }
  return std::nullopt;
}

}  // namespace userbench
