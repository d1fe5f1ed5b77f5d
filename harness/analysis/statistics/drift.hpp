#pragma once

#include <span>
#include <vector>

#include "analysis/statistics/plateaus.hpp"

namespace userbench {

/// Replaces each flight (consecutive steps in one direction) that a straight slope explains as
/// well. A slope appears in the result as a gap between two plateaus.
std::vector<Plateau> open_slopes(std::span<const double> logs, const std::vector<Plateau>& steps);

}  // namespace userbench
