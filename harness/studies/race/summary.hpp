#pragma once

#include "run/case_spec.hpp"
#include "studies/race/standings.hpp"

namespace userbench {

/// All that is known of one entry while the race goes on.
struct Racer {
  CaseSpec spec;
  /// These two hold what was measured of it alone. summarize_race() adds how it compares.
  CaseResult result = spec.pending_result();
  RaceEntry entry;

  [[nodiscard]] bool is_ok() const { return result.status == Status::kOk; }
};

/// Fills in the summary's cases, and the ranking and the winner of its race.
void summarize_race(Result& summary, const std::vector<Racer>& racers, const Standings& standings);

}  // namespace userbench
