#pragma once

#include <optional>

#include "analysis/history/metric_history.hpp"

namespace userbench {

/// A shorter series says so little of its noise that even a large change may raise no alert.
inline constexpr std::size_t kRunsToKnowNoise = 20;

/// Returns the newest level over the oldest, if a short series has become much worse without an
/// alert. It is a reason to look, and no verdict.
std::optional<double> suspected_ratio(const MetricHistory& series);

}  // namespace userbench
