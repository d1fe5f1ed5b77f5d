#pragma once

#include "userbench/schedule.hpp"

namespace userbench {

/// Throws std::invalid_argument for counts that make no schedule.
void check_schedule(const Schedule& schedule);

bool records(const Schedule& schedule, int step);
bool ends_cycle(const Schedule& schedule, int step);

}  // namespace userbench
