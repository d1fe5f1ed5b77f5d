#pragma once

#include <span>
#include <vector>

#include "analysis/statistics/noise.hpp"
#include "analysis/statistics/plateaus.hpp"

namespace userbench {

/// A series cut into pieces, with the evidence for each cut. Cut i is the one before piece i.
class Pieces {
 public:
  /// Noise is measured this many points either way from a cut, as it varies from month to month.
  static constexpr std::size_t kNoiseReach = 60;

  /// Starts with the series cut into as many pieces as possible.
  explicit Pieces(std::span<const double> logs);

  [[nodiscard]] std::size_t count() const { return pieces_.size(); }

  /// Measures the noise around a cut, and remembers it for when the cut is moved.
  Noise measure_noise_at(std::size_t cut);
  [[nodiscard]] Noise latest_noise() const;

  struct Step {
    /// The height is in standard deviations.
    double height;
    /// The variance of the height, if the points were independent.
    double variance;
  };
  /// Measures the step at a cut, ignoring outliers.
  [[nodiscard]] Step step_at(std::size_t cut, double deviation) const;

  /// The log-likelihood ratio for the shorter piece's points being at their own level and not at
  /// its neighbour's. Any one may be an outlier, so none adds more than `cap` (Huber's clipped
  /// test).
  [[nodiscard]] double support_at(std::size_t cut, double deviation, double cap) const;

  /// Removes the cuts that `is_dropped` marks, and moves the others to where they fit best.
  void rejoin(const std::vector<bool>& is_dropped);

  [[nodiscard]] std::vector<Plateau> plateaus() const;

 private:
  [[nodiscard]] std::span<const double> points_of(const Plateau& piece) const;
  [[nodiscard]] Noise noise_between(std::size_t begin, std::size_t end) const;
  /// Returns the piece's mean without outliers, and the number of points in that mean.
  [[nodiscard]] std::pair<double, double> ordinary_mean(const Plateau& piece,
                                                        double deviation) const;
  void fit(Plateau& piece);
  void move_cut(std::size_t cut);

  std::span<const double> logs_;
  std::vector<double> residuals_;
  /// A piece's level is its median, and its noise is the noise at the cut before it.
  std::vector<Plateau> pieces_;
};

}  // namespace userbench
