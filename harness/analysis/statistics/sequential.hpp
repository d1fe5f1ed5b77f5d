#pragma once

#include <cstddef>
#include <optional>

// How an error rate is shared between repeated looks at a growing sample. Half goes to planned
// looks along the way and half to the last, when time is up. The shares add up to no more than the
// whole, so the chance that any interval misses the truth stays within it, wherever one stops.
namespace userbench {

/// The fewest samples at which there is a look along the way.
inline constexpr std::size_t kFirstLook = 5;

/// The share for the look at `samples`, or none if no look is planned there.
std::optional<double> interim_share(std::size_t samples);

inline constexpr double kFinalShare = 0.5;

}  // namespace userbench
