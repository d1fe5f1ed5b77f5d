#include "analysis/history/suspects.hpp"

#include <algorithm>
#include <cmath>
#include <span>

#include "analysis/compare/artifacts.hpp"
#include "base/statistics.hpp"

namespace userbench {

std::optional<double> suspected_ratio(const MetricHistory& series) {
  // Each of the newest runs must be worse than each of the oldest by this factor.
  constexpr double kSmallestJump = 1.5;
  const std::span logs(series.logs);
  if (series.restates || series.plateaus.size() > 1 || logs.size() < 2 * kShortestPlateau ||
      logs.size() >= kRunsToKnowNoise)
    return std::nullopt;
  const std::span oldest = logs.first(kShortestPlateau);
  const std::span newest = logs.last(kShortestPlateau);
  const double gap = series.info().better == Better::kLower
                         ? std::ranges::min(newest) - std::ranges::max(oldest)
                         : std::ranges::min(oldest) - std::ranges::max(newest);
  const std::span readings(series.readings);
  if (gap < std::log(kSmallestJump) ||
      artifact_between(readings.first(kShortestPlateau), readings.last(kShortestPlateau),
                       kSmallestJump - 1))
    return std::nullopt;
  return std::exp(median(newest) - median(oldest));
}

}  // namespace userbench
