#pragma once

#include <cstddef>
#include <optional>

// A test on a growing sample is checked several times, so each check gets a share of the error
// rate: half goes to the planned early checks, and half to the last, when time is up. The shares
// add up to at most 1, so the chance that any interval misses the truth stays within that rate.
namespace userbench {

/// The number of samples at the first early check.
inline constexpr std::size_t kFirstLook = 5;

/// The share of the error rate for the check at `samples`, or nothing if none is planned there.
std::optional<double> interim_share(std::size_t samples);

inline constexpr double kFinalShare = 0.5;

}  // namespace userbench
