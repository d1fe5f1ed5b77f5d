#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <utility>

namespace userbench {

struct Interval {
  double low = 0;
  double high = 0;

  [[nodiscard]] std::pair<double, double> saved() const { return {low, high}; }
  static Interval from_saved(std::pair<double, double> ends) { return {ends.first, ends.second}; }
};

// The mean, the median and the quantiles of no samples are NaN.

double mean(std::span<const double> samples);
double median(std::span<const double> samples);

/// Interpolates linearly between neighbours, as NumPy does. `fraction` is from 0 to 1.
double quantile(std::span<const double> samples, double fraction);

/// The interquartile range as a fraction of the median.
double relative_spread(std::span<const double> samples);

/// A 95% interval for the median of independent samples of any distribution. There is none for
/// fewer than six.
std::optional<Interval> median_interval(std::span<const double> samples);

/// Quartiles mean nothing with fewer samples than this.
inline constexpr std::size_t kSamplesForQuartiles = 4;

/// The number of samples needed to expect one of them beyond the percentile.
constexpr std::size_t samples_for_percentile(int percentile) {
  return static_cast<std::size_t>(100 / (100 - percentile));
}

}  // namespace userbench
