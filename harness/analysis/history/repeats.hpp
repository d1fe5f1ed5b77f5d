#pragma once

#include <vector>

#include "analysis/history/changes.hpp"

namespace userbench {

/// A slower case moves its latency, its sustained time and its throughput, and must alert once. So
/// this drops a change in one of them that a change in an earlier one already tells.
void drop_repeats(std::vector<Change>& changes, const Policy& policy);

}  // namespace userbench
