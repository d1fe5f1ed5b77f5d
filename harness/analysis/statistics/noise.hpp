#pragma once

#include <cstddef>
#include <span>
#include <vector>

namespace userbench {

/// No metric is believed to repeat more closely than this.
inline constexpr double kLeastDeviation = 0.003;
/// In deviations.
inline constexpr double kOutlierDistance = 4;

/// How the logarithms of a series scatter around its levels.
struct Noise {
  /// Without outliers.
  double deviation = kLeastDeviation;
  std::size_t freedom = 0;
  /// Of each point with the one before.
  double correlation = 0;
  std::size_t points = 0;
  std::size_t outliers = 0;
};

/// `levels` is how many were fitted to get these residuals.
Noise measure_noise(std::span<const double> residuals, std::size_t levels);

/// What the rest of a suite says of each series' noise, with as many degrees of freedom as that is
/// worth. A month of one series gives only a rough deviation, and hides that a slow night tends to
/// follow another.
std::vector<Noise> noise_of_peers(const std::vector<Noise>& suite);

/// A series' own noise in the light of its peers', which can raise it but never lowers it.
Noise moderated(Noise own, const Noise& peers);

}  // namespace userbench
