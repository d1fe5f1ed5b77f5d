#pragma once

#include <span>

#include "base/statistics.hpp"

namespace userbench {

/// A quantity with Student-distributed error.
struct Estimate {
  double center = 0;
  double standard_error = 0;
  double degrees_of_freedom = 1;

  /// For an interval that misses the truth with probability `alpha`.
  [[nodiscard]] double half_width(double alpha) const;
  [[nodiscard]] Interval interval(double alpha) const;
};

/// Needs two samples.
Estimate estimate_mean(std::span<const double> samples);

/// The mean of `second` less that of `first`; needs three samples in all. The variance is pooled,
/// which is exact when nothing changed, unless Welch's standard error is the larger.
Estimate estimate_difference(std::span<const double> first, std::span<const double> second);

struct Series {
  std::span<const double> x;
  std::span<const double> y;
};

/// The slope that two series share, each having its own level; needs four points in all.
Estimate estimate_common_slope(const Series& first, const Series& second);

}  // namespace userbench
