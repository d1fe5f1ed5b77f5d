#include "base/statistics.hpp"

#include <algorithm>
#include <boost/math/distributions/binomial.hpp>
#include <limits>
#include <numeric>
#include <vector>

namespace userbench {
namespace {

/// The value that sorting would put at `rank`. Reorders `samples`.
double select(std::vector<double>& samples, std::size_t rank) {
  const auto position = samples.begin() + static_cast<std::ptrdiff_t>(rank);
  std::ranges::nth_element(samples, position);
  return *position;
}

}  // namespace

double mean(std::span<const double> samples) {
  if (samples.empty()) return std::numeric_limits<double>::quiet_NaN();
  return std::accumulate(samples.begin(), samples.end(), 0.0) / static_cast<double>(samples.size());
}

double median(std::span<const double> samples) { return quantile(samples, 0.5); }

double quantile(std::span<const double> samples, double fraction) {
  if (samples.empty()) return std::numeric_limits<double>::quiet_NaN();
  std::vector<double> copy(samples.begin(), samples.end());
  const double position = fraction * static_cast<double>(copy.size() - 1);
  const auto rank = static_cast<std::size_t>(position);
  const double below = select(copy, rank);
  if (rank + 1 == copy.size()) return below;
  const double above = std::ranges::min(std::span(copy).subspan(rank + 1));
  return std::lerp(below, above, position - static_cast<double>(rank));
}

double relative_spread(std::span<const double> samples) {
  return (quantile(samples, 0.75) - quantile(samples, 0.25)) / median(samples);
}

std::optional<Interval> median_interval(std::span<const double> samples) {
  constexpr std::size_t kFewestSamples = 6;
  if (samples.size() < kFewestSamples) return std::nullopt;
  // The number of samples below the true median is binomial; Boost rounds its quantile outward.
  const boost::math::binomial below_median(static_cast<double>(samples.size()), 0.5);
  const auto rank = static_cast<std::size_t>(boost::math::quantile(below_median, 0.025));
  std::vector<double> copy(samples.begin(), samples.end());
  return Interval{.low = select(copy, rank), .high = select(copy, copy.size() - 1 - rank)};
}

}  // namespace userbench
