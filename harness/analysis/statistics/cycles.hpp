#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <vector>

// A training loop may do more in one step of every so many, such as to evaluate or to log. The mean
// of consecutive steps then depends on how many of those steps they happen to hold.
namespace userbench {

/// Returns what the slowest step took beyond the median one, as a share of all the steps' time.
double heaviest_share(std::span<const double> steps_ms);

/// Returns the distance at which the slowest step recurs, if it is much slower and does recur.
std::optional<std::size_t> find_period(std::span<const double> steps_ms);

/// Returns the mean step of five equal stretches. They cover only whole periods, so their own mean
/// is the sustained time. There must be a step.
std::vector<double> stretch_means(std::span<const double> steps_ms);

}  // namespace userbench
