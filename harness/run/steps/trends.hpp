#pragma once

#include <cstdint>
#include <optional>
#include <span>

namespace userbench {

/// The typical times of the first and of the last steps of a process.
struct TimeTrend {
  double first_ms = 0;
  double last_ms = 0;
};

/// Finds a steady rise or fall, as opposed to noise or to one change of level.
std::optional<TimeTrend> time_trend(std::span<const double> steps_ms);

/// A process's peak of memory after that many steps.
struct PeakReading {
  int steps = 0;
  std::int64_t bytes = 0;
};

/// Returns the bytes that each step adds, if the peak keeps rising to the end.
std::optional<double> memory_growth(std::span<const PeakReading> readings);

}  // namespace userbench
