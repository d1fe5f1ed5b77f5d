#pragma once

#include "studies/race/planning.hpp"

namespace userbench {

/// Returns the race's summary before anything has run.
Result pending_race(const RacePlan& plan, const Driver& driver);

/// Measures the race, saving as it goes, and prints what `render` makes of it. Returns the exit
/// status.
int run_race(const RacePlan& plan, Driver& driver,
             const std::function<std::string(const Result&)>& render);

}  // namespace userbench
