#pragma once

#include <span>
#include <vector>

#include "analysis/statistics/plateaus.hpp"

namespace userbench {

/// Replaces each flight of steps that a straight slope explains as well. The slope is the gap that
/// this leaves between two plateaus.
std::vector<Plateau> open_slopes(std::span<const double> logs, const std::vector<Plateau>& steps);

}  // namespace userbench
