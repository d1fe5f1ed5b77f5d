#pragma once

#include <span>

#include "base/statistics.hpp"

namespace userbench {

/// A quantity with Student-distributed error.
struct Estimate {
  double center = 0;
  double standard_error = 0;
  double degrees_of_freedom = 1;

  /// Both are for an interval that misses the truth with probability `alpha`.
  [[nodiscard]] double half_width(double alpha) const;
  [[nodiscard]] Interval interval(double alpha) const;
};

/// This needs two samples.
Estimate estimate_mean(std::span<const double> samples);

/// Estimates the center by Yuen's method, which leaves out nearly a fifth of the samples at each
/// end so that wild ones do not count. Five or fewer are all kept, as three cannot show their
/// spread.
Estimate estimate_trimmed_mean(std::span<const double> samples);

/// Estimates the mean of `second` less that of `first`, from three samples or more. The variance is
/// pooled, which is exact when nothing changed, unless Welch's standard error is the larger.
Estimate estimate_difference(std::span<const double> first, std::span<const double> second);

struct Points {
  std::span<const double> x;
  std::span<const double> y;
};

/// Estimates the slope that two sets share when each has its own level, from four points or more.
Estimate estimate_common_slope(const Points& first, const Points& second);

}  // namespace userbench
