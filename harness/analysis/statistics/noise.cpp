#include "analysis/statistics/noise.hpp"

#include <algorithm>
#include <cmath>

#include "base/sequences.hpp"
#include "base/statistics.hpp"

namespace userbench {
namespace {

/// Series whose deviations are within this factor are peers.
constexpr double kLikeness = 2;

/// A deviation needs this many degrees of freedom to count, and a prior needs this many peers.
constexpr std::size_t kFewest = 10;

/// Sums over the logarithms of some series' deviations.
struct LogSums {
  double count = 0;
  double sum = 0;
  double squares = 0;
};

/// Keeps a suite's deviations in order with running sums, so that a series' peers are one stretch.
class Peers {
 public:
  explicit Peers(const std::vector<Noise>& suite) {
    for (const Noise& noise : suite)
      if (noise.freedom >= kFewest) deviations_.push_back(noise.deviation);
    std::ranges::sort(deviations_);
    for (const double deviation : deviations_) {
      const auto [count, sum, squares] = before_.back();
      const double log = std::log(deviation);
      before_.push_back({count + 1, sum + log, squares + (log * log)});
    }
  }

  [[nodiscard]] LogSums of(const Noise& own) const {
    const LogSums& first =
        sums_before(std::ranges::upper_bound(deviations_, own.deviation / kLikeness));
    const LogSums& end =
        sums_before(std::ranges::lower_bound(deviations_, own.deviation * kLikeness));
    return {end.count - first.count, end.sum - first.sum, end.squares - first.squares};
  }

 private:
  [[nodiscard]] const LogSums& sums_before(std::vector<double>::const_iterator place) const {
    return before_[static_cast<std::size_t>(place - deviations_.begin())];
  }

  std::vector<double> deviations_;
  std::vector<LogSums> before_{LogSums{}};
};

double shared_correlation(const std::vector<Noise>& suite) {
  std::vector<double> correlations;
  double points = 0;
  for (const Noise& noise : suite) {
    // Fitting a level biases the correlation downward, which this corrects.
    const double bias = (1 + (4 * noise.correlation)) / static_cast<double>(noise.points);
    correlations.push_back(noise.correlation + bias);
    points += static_cast<double>(noise.points);
  }
  return std::max(0.0, median(correlations) - (2.5 / std::sqrt(points)));
}

/// An empirical Bayes prior. The less the peers' deviations differ beyond their sampling error, the
/// more degrees of freedom it gets.
Noise typical_of_peers(const Noise& own, const Peers& peers) {
  const auto [count, sum, squares] = peers.of(own);
  if (count < kFewest || own.freedom < kFewest) return {};
  const double sampling = 0.5 / static_cast<double>(own.freedom);
  const double spread = (squares - (sum * sum / count)) / (count - 1);
  const double between = std::max(0.0, spread - sampling) + (2 * sampling / std::sqrt(count));
  return {.deviation = std::exp((sum / count) + sampling),
          .freedom = static_cast<std::size_t>(0.5 / between)};
}

}  // namespace

Noise measure_noise(std::span<const double> residuals, std::size_t levels) {
  constexpr double kNormalFourthQuintile = 1.28;
  std::vector<double> sizes = mapped(residuals, [](double value) { return std::abs(value); });
  const auto quintile = sizes.begin() + (std::ssize(sizes) * 4 / 5);
  std::ranges::nth_element(sizes, quintile);
  const double limit =
      kOutlierDistance * std::max(kLeastDeviation, *quintile / kNormalFourthQuintile);

  Noise noise{.points = residuals.size()};
  double squares = 0;
  double products = 0;
  double previous = 0;
  for (const double residual : residuals) {
    if (std::abs(residual) > limit) {
      ++noise.outliers;
      continue;
    }
    squares += residual * residual;
    products += residual * previous;
    previous = residual;
  }
  noise.freedom = noise.points - std::min(noise.points, noise.outliers + levels);
  if (noise.freedom == 0) return noise;
  const double deviation = std::sqrt(squares / static_cast<double>(noise.freedom));
  noise.deviation = std::max(kLeastDeviation, deviation);
  // Noise below kLeastDeviation is allowed for anyway, so its correlation counts for less.
  noise.correlation =
      products / (noise.deviation * noise.deviation * static_cast<double>(noise.freedom));
  return noise;
}

std::vector<Noise> noise_of_peers(const std::vector<Noise>& suite) {
  const Peers sorted(suite);
  const double correlation = shared_correlation(suite);
  std::vector<Noise> peers;
  peers.reserve(suite.size());
  for (const Noise& own : suite)
    peers.emplace_back(typical_of_peers(own, sorted)).correlation = correlation;
  return peers;
}

Noise moderated(Noise own, const Noise& peers) {
  // A series' own correlation counts only as far as it exceeds what chance would show.
  own.correlation = std::max(peers.correlation, own.correlation - (2 / std::sqrt(own.points)));
  if (peers.freedom == 0) return own;
  if (own.deviation < peers.deviation) {
    const double weight =
        static_cast<double>(peers.freedom) / static_cast<double>(peers.freedom + own.freedom);
    own.deviation = std::lerp(own.deviation, peers.deviation, weight);
  }
  own.freedom += peers.freedom;
  return own;
}

}  // namespace userbench
