#pragma once

#include "trace/events/launches.hpp"
#include "trace/profile/event_sums.hpp"

namespace userbench {

/// Sums the work on a GPU of an attributed timeline. An operator's FLOPs count for the longest
/// piece that it launched, and take the time of them all.
std::vector<EventSums> sum_device_work(const Timeline& timeline, const Launches& launches,
                                       bool with_flops);

}  // namespace userbench
