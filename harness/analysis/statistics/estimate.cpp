#include "analysis/statistics/estimate.hpp"

#include <algorithm>
#include <boost/math/distributions/students_t.hpp>
#include <cmath>
#include <vector>

namespace userbench {
namespace {

double count(std::span<const double> samples) { return static_cast<double>(samples.size()); }

/// The sum of products of deviations from the means.
double co_moment(std::span<const double> a, std::span<const double> b) {
  const double mean_a = mean(a);
  const double mean_b = mean(b);
  double sum = 0;
  for (std::size_t i = 0; i < a.size(); ++i) sum += (a[i] - mean_a) * (b[i] - mean_b);
  return sum;
}

double variance_of_mean(std::span<const double> samples) {
  return samples.size() < 2 ? 0
                            : co_moment(samples, samples) / (count(samples) - 1) / count(samples);
}

}  // namespace

double Estimate::half_width(double alpha) const {
  // Boost would work in long double, which is several times slower.
  using InDouble = boost::math::policies::policy<boost::math::policies::promote_double<false>>;
  const boost::math::students_t_distribution<double, InDouble> student(degrees_of_freedom);
  return standard_error * quantile(complement(student, alpha / 2));
}

Interval Estimate::interval(double alpha) const {
  const double half = half_width(alpha);
  return {center - half, center + half};
}

Estimate estimate_mean(std::span<const double> samples) {
  return {mean(samples), std::sqrt(variance_of_mean(samples)), count(samples) - 1};
}

Estimate estimate_trimmed_mean(std::span<const double> samples) {
  std::vector<double> sorted(samples.begin(), samples.end());
  std::ranges::sort(sorted);
  const std::size_t cut = (sorted.size() - 1) / 5;
  const std::span<const double> kept = std::span(sorted).subspan(cut, sorted.size() - (2 * cut));
  // For the spread, a sample that is left out counts as the nearest one that is kept.
  for (double& sample : sorted) sample = std::clamp(sample, kept.front(), kept.back());
  const double freedom = count(kept) - 1;
  return {mean(kept), std::sqrt(co_moment(sorted, sorted) / count(kept) / freedom), freedom};
}

Estimate estimate_difference(std::span<const double> first, std::span<const double> second) {
  const double freedom = count(first) + count(second) - 2;
  const double pooled = (co_moment(first, first) + co_moment(second, second)) / freedom *
                        ((1 / count(first)) + (1 / count(second)));
  const double welch = variance_of_mean(first) + variance_of_mean(second);
  return {mean(second) - mean(first), std::sqrt(std::max(pooled, welch)), freedom};
}

Estimate estimate_common_slope(const Points& first, const Points& second) {
  const double xx = co_moment(first.x, first.x) + co_moment(second.x, second.x);
  const double xy = co_moment(first.x, first.y) + co_moment(second.x, second.y);
  const double yy = co_moment(first.y, first.y) + co_moment(second.y, second.y);
  const double freedom = count(first.x) + count(second.x) - 3;
  return {xy / xx, std::sqrt(std::max(0.0, yy - (xy * xy / xx)) / freedom / xx), freedom};
}

}  // namespace userbench
