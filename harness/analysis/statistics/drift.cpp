#include "analysis/statistics/drift.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <optional>

namespace userbench {
namespace {

/// A change over fewer runs is better reported as steps, each with its commits.
constexpr std::size_t kShortestSlope = 8;
/// An extra parameter must explain this many variances to be worth having.
constexpr double kPriceOfParameter = 6;
/// A slope may bend by this share of its height.
constexpr double kBend = 0.04;

/// A fit that is level up to index `top`, straight from there to `foot`, and then level again.
struct Ramp {
  std::size_t top = 0;
  std::size_t foot = 0;
  double from = 0;
  double to = 0;
  /// The sum of squared residuals.
  double misfit = std::numeric_limits<double>::max();
};

/// Fits any ramp to its points in constant time.
class RampFitter {
 public:
  void add(double value) {
    moments_.push_back(moments_.back() + (static_cast<double>(size()) * value));
    sums_.push_back(sums_.back() + value);
    squares_ += value * value;
  }

  /// Searches a coarse grid, and then finer ones around the best so far.
  [[nodiscard]] Ramp best() const {
    constexpr std::size_t kGrid = 16;
    Ramp best{.top = size() / 2, .foot = size() / 2};
    for (std::size_t reach = size(); reach > 1; reach /= 4) {
      const std::size_t stride = std::max<std::size_t>(1, reach / kGrid);
      const Ramp center = best;
      const auto first = [&](std::size_t at) { return at - std::min(at, reach); };
      const auto last = [&](std::size_t at) { return std::min(size() - 1, at + reach); };
      for (std::size_t top = first(center.top); top <= last(center.top); top += stride) {
        for (std::size_t foot = std::max(top + 1, first(center.foot)); foot <= last(center.foot);
             foot += stride) {
          best = std::ranges::min(best, fit(top, foot), {}, &Ramp::misfit);
        }
      }
    }
    return best;
  }

 private:
  [[nodiscard]] std::size_t size() const { return sums_.size() - 1; }

  /// Regresses the values on how far along the ramp each point is, from 0 to 1.
  [[nodiscard]] Ramp fit(std::size_t top, std::size_t foot) const {
    const auto count = static_cast<double>(size());
    const auto length = static_cast<double>(foot - top);
    const auto arrived = static_cast<double>(size() - foot);
    const double shares = ((length - 1) / 2) + arrived;
    const double squared_shares = ((length - 1) * ((2 * length) - 1) / (6 * length)) + arrived;
    const double on_slope =
        moments_[foot] - moments_[top] - (static_cast<double>(top) * (sums_[foot] - sums_[top]));
    const double total = sums_.back();
    const double covariance = (on_slope / length) + total - sums_[foot] - (shares * total / count);
    const double height = covariance / (squared_shares - (shares * shares / count));
    const double from = (total - (height * shares)) / count;
    return {top, foot, from, from + height,
            squares_ - (total * total / count) - (height * covariance)};
  }

  std::vector<double> sums_{0};
  std::vector<double> moments_{0};
  double squares_ = 0;
};

/// The ramp through the plateaus of `flight`, if it explains them better than steps do.
std::optional<Ramp> slope_through(std::span<const double> logs, std::span<const Plateau> flight) {
  RampFitter fitter;
  double misfit_of_steps = 0;
  double variance = 0;
  for (const Plateau& step : flight) {
    for (const double value : logs.subspan(step.begin, step.size())) {
      const double residual = std::clamp(value - step.level, -3 * step.noise, 3 * step.noise);
      fitter.add(step.level + residual);
      misfit_of_steps += residual * residual;
    }
    variance += step.noise * step.noise / static_cast<double>(flight.size());
  }
  Ramp ramp = fitter.best();
  const std::size_t length = ramp.foot - ramp.top;
  // A ramp has one parameter more than a step, and each further step has two.
  const double saved_parameters = (2 * static_cast<double>(flight.size())) - 5;
  const double bend = flight.size() == 2 ? 0 : kBend * (ramp.to - ramp.from);
  const double allowance = (saved_parameters * kPriceOfParameter * variance) +
                           (bend * bend * static_cast<double>(length));
  if (length < kShortestSlope || ramp.misfit > misfit_of_steps + allowance) return std::nullopt;
  ramp.top += flight.front().begin;
  ramp.foot += flight.front().begin;
  return ramp;
}

/// Appends `steps`, which all go one way from the last of `plateaus`, or a slope in their place.
void add_flight(std::vector<Plateau>& plateaus, std::span<const double> logs,
                std::span<const Plateau> steps) {
  if (steps.empty()) return;
  std::vector<Plateau> flight{plateaus.back()};
  flight.insert(flight.end(), steps.begin(), steps.end());
  if (const std::optional<Ramp> ramp = slope_through(logs, flight)) {
    plateaus.back().end = ramp->top + 1;
    plateaus.back().level = ramp->from;
    plateaus.push_back({ramp->foot, steps.back().end, ramp->to, steps.back().noise});
    return;
  }
  // The tallest step is taken as real, and there may be a slope before or after it.
  const auto height = [&](std::size_t index) {
    return std::abs(flight[index + 1].level - flight[index].level);
  };
  std::size_t tallest = 0;
  for (std::size_t index = 1; index < steps.size(); ++index)
    if (height(index) > height(tallest)) tallest = index;
  add_flight(plateaus, logs, steps.first(tallest));
  plateaus.push_back(steps[tallest]);
  add_flight(plateaus, logs, steps.subspan(tallest + 1));
}

}  // namespace

std::vector<Plateau> open_slopes(std::span<const double> logs, const std::vector<Plateau>& steps) {
  const auto rises = [&](std::size_t index) { return steps[index].level > steps[index - 1].level; };
  std::vector<Plateau> plateaus{steps.front()};
  for (std::size_t first = 1, last = 1; first < steps.size(); first = last) {
    while (last < steps.size() && rises(last) == rises(first)) ++last;
    add_flight(plateaus, logs, std::span(steps).subspan(first, last - first));
  }
  return plateaus;
}

}  // namespace userbench
