#pragma once

#include <cstddef>
#include <span>
#include <vector>

namespace userbench {

/// No metric is believed to repeat more closely than this.
inline constexpr double kLeastDeviation = 0.003;
/// A point more than this many standard deviations from its level is an outlier.
inline constexpr double kOutlierDistance = 4;

/// How the logarithms of a series scatter around its levels.
struct Noise {
  /// The standard deviation, without outliers.
  double deviation = kLeastDeviation;
  std::size_t freedom = 0;
  /// The correlation of each point with the one before it.
  double correlation = 0;
  std::size_t points = 0;
  std::size_t outliers = 0;
};

/// `levels` is the number of levels that were fitted to get these residuals.
Noise measure_noise(std::span<const double> residuals, std::size_t levels);

/// Estimates each series' noise from the similar series of its suite, with the degrees of freedom
/// that the estimate is worth. A month of one series gives only a rough deviation, and hides that
/// slow nights tend to follow each other.
std::vector<Noise> noise_of_peers(const std::vector<Noise>& suite);

/// Adjusts a series' noise by its peers' noise, which can raise it but never lowers it.
Noise moderated(Noise own, const Noise& peers);

}  // namespace userbench
