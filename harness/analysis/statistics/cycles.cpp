#include "analysis/statistics/cycles.hpp"

#include <algorithm>
#include <numeric>

#include "base/statistics.hpp"

namespace userbench {

double heaviest_share(std::span<const double> steps_ms) {
  if (steps_ms.empty()) return 0;
  return (std::ranges::max(steps_ms) - median(steps_ms)) /
         std::reduce(steps_ms.begin(), steps_ms.end());
}

std::optional<std::size_t> find_period(std::span<const double> steps_ms) {
  constexpr double kSlowFactor = 1.5;
  // Two stalls can look like a period. A step that is too light to move the mean is not worth that
  // risk, so it must recur often.
  constexpr double kLightShare = 0.01;
  constexpr std::size_t kOften = 8;
  if (steps_ms.empty()) return std::nullopt;
  const auto slowest = std::ranges::max_element(steps_ms);
  const double quick_ms = quantile(steps_ms, 0.25);
  if (*slowest < kSlowFactor * quick_ms) return std::nullopt;
  const auto anchor = static_cast<std::size_t>(slowest - steps_ms.begin());
  const std::size_t longest =
      steps_ms.size() / (heaviest_share(steps_ms) < kLightShare ? kOften : 1);
  for (std::size_t period = 2; period < longest; ++period) {
    std::size_t step = anchor % period;
    const bool recurs = step + period < steps_ms.size();
    while (step < steps_ms.size() && steps_ms[step] >= std::midpoint(*slowest, quick_ms))
      step += period;
    if (recurs && step >= steps_ms.size()) return period;
  }
  return std::nullopt;
}

std::vector<double> stretch_means(std::span<const double> steps_ms) {
  constexpr std::size_t kStretches = 5;
  const std::size_t period = find_period(steps_ms).value_or(1);
  const std::size_t periods = steps_ms.size() / period;
  std::vector<double> means(kStretches);
  // Each period is cut into as many slices as there are stretches, which then divide them evenly.
  for (std::size_t index = 0; index < periods; ++index) {
    const double step_ms = mean(steps_ms.subspan(index * period, period));
    for (std::size_t slice = index * kStretches; slice < (index + 1) * kStretches; ++slice)
      means[slice / periods] += step_ms / static_cast<double>(periods);
  }
  return means;
}

}  // namespace userbench
