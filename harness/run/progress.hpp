#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "os/time/clock.hpp"

namespace userbench {

/// Shows one case's progress on stderr: a bar on a terminal or, in a log, a line at the start, at
/// the end and every ten seconds. It draws only when told to, never while a step runs.
class Progress {
 public:
  /// `position` counts from 1.
  Progress(const std::string& id, std::size_t position, std::size_t total);

  void update(std::string_view phase, double fraction);
  /// Replaces the bar with a line that stays.
  void finish(std::string_view outcome) const;

 private:
  std::string label_;
  std::string phase_;
  Clock::time_point started_ = Clock::now();
  Clock::time_point phase_started_;
  double lines_logged_ = 0;
};

}  // namespace userbench
