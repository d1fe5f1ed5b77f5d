#include "analysis/statistics/plateaus.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "analysis/statistics/drift.hpp"
#include "analysis/statistics/estimate.hpp"
#include "analysis/statistics/pieces.hpp"
#include "base/sequences.hpp"

namespace userbench {
namespace {

// These were tuned by simulation, so that a suite of this size raises under one false alert in 100
// nights, and still finds a step of three standard deviations within five nights.
constexpr double kUsualSuite = 100;
constexpr double kStepAlpha = 3e-3;
constexpr double kLeastSupport = 10.7;
/// A machine wanders by this share of its noise, which no number of runs averages out.
constexpr double kWander = 0.48;
/// Picking the best cut flatters short series most. At this many degrees of freedom, half count.
constexpr double kHalfTrusted = 30;
constexpr double kUsualOutlierShare = 0.02;
constexpr double kMostCorrelation = 0.7;

constexpr double kUnbeatable = std::numeric_limits<double>::max();

/// The evidence that a cut needs in order to be kept.
class Bar {
 public:
  /// The bar rises with the number of series that are watched together.
  explicit Bar(std::size_t series) {
    const double crowding = std::max(1.0, static_cast<double>(series) / kUsualSuite);
    least_support_ = kLeastSupport + std::log(crowding);
    while (critical_t_.size() <= 2 * Pieces::kNoiseReach) {
      const auto freedom = static_cast<double>(critical_t_.size());
      const Estimate unit{
          .standard_error = 1,
          .degrees_of_freedom = std::max(2.0, freedom * freedom / (freedom + kHalfTrusted))};
      critical_t_.push_back(unit.half_width(kStepAlpha / crowding));
    }
  }

  /// A cut is kept if its strength is 1 or more.
  double strength_of(Pieces& pieces, std::size_t cut, const Noise& peers) const {
    const Noise noise = moderated(pieces.measure_noise_at(cut), peers);
    const double correlation = std::min(noise.correlation, kMostCorrelation);
    // Two outliers in a short series may be chance.
    const double outlier_share =
        std::max(kUsualOutlierShare,
                 (static_cast<double>(noise.outliers) - 2) / static_cast<double>(noise.points));

    const Pieces::Step step = pieces.step_at(cut, noise.deviation);
    const double variance =
        (step.variance + (kWander * kWander)) * (1 + correlation) / (1 - correlation);
    const double strength = step.height / std::sqrt(variance) /
                            critical_t_[std::min(noise.freedom, critical_t_.size() - 1)];
    if (strength < 1) return strength;
    const double support = pieces.support_at(cut, noise.deviation, 0.5 - std::log(outlier_share));
    return support < least_support_ ? std::max(0.0, support / least_support_) : strength;
  }

 private:
  /// The critical values of Student's t, by degrees of freedom.
  std::vector<double> critical_t_{kUnbeatable};
  double least_support_;
};

/// Drops the cuts that are below the bar, the locally weakest first, so that the rest are judged
/// again on longer pieces.
void drop_weak_cuts(Pieces& pieces, const Bar& bar, const Noise& peers) {
  for (bool is_settled = false; !is_settled;) {
    std::vector<double> strengths(pieces.count() + 1, kUnbeatable);
    for (std::size_t cut = 1; cut < pieces.count(); ++cut)
      strengths[cut] = bar.strength_of(pieces, cut, peers);
    std::vector<bool> is_dropped(pieces.count());
    for (std::size_t cut = 1; cut < pieces.count(); ++cut) {
      is_dropped[cut] = strengths[cut] < 1 && !is_dropped[cut - 1] &&
                        strengths[cut] <= std::min(strengths[cut - 1], strengths[cut + 1]);
    }
    is_settled = !has_item(is_dropped, true);
    pieces.rejoin(is_dropped);
  }
}

}  // namespace

std::vector<std::vector<Plateau>> find_plateaus(const std::vector<std::vector<double>>& suite) {
  const Bar bar(suite.size());
  // A first pass, which trusts each series' own noise too much, estimates the suite's noise.
  std::vector<Pieces> all;
  std::vector<Noise> noises;
  for (const std::vector<double>& logs : suite) {
    drop_weak_cuts(all.emplace_back(logs), bar, {.freedom = Pieces::kNoiseReach});
    noises.push_back(all.back().latest_noise());
  }
  const std::vector<Noise> expected = noise_of_peers(noises);
  std::vector<std::vector<Plateau>> plateaus;
  for (std::size_t index = 0; index < suite.size(); ++index) {
    drop_weak_cuts(all[index], bar, expected[index]);
    plateaus.push_back(open_slopes(suite[index], all[index].plateaus()));
  }
  return plateaus;
}

}  // namespace userbench
