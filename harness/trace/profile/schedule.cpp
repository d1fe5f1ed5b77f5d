#include "trace/profile/schedule.hpp"

#include <algorithm>
#include <cstdint>
#include <stdexcept>

namespace userbench {
namespace {

std::int64_t cycle_length(const Schedule& schedule) {
  return std::int64_t{schedule.wait} + schedule.warmup + schedule.active;
}

}  // namespace

void check_schedule(const Schedule& schedule) {
  if (schedule.active < 1 ||
      std::min({schedule.wait, schedule.warmup, schedule.repeat, schedule.skip_first}) < 0)
    throw std::invalid_argument("a schedule needs an active step, and no negative count");
}

bool records(const Schedule& schedule, int step) {
  const std::int64_t position = step - schedule.skip_first;
  const bool is_over = schedule.repeat > 0 && position / cycle_length(schedule) >= schedule.repeat;
  return position >= 0 && !is_over &&
         position % cycle_length(schedule) >= cycle_length(schedule) - schedule.active;
}

bool ends_cycle(const Schedule& schedule, int step) {
  return records(schedule, step) && (step + 1 - schedule.skip_first) % cycle_length(schedule) == 0;
}

}  // namespace userbench
