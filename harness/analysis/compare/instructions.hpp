#pragma once

#include <vector>

#include "analysis/compare/comparison.hpp"

namespace userbench {

/// Counts repeat exactly, except for the allocator's part, which depends on the heap's layout.
inline constexpr double kInstructionsThreshold = 0.005;

/// Judges a row of instruction counts that has both its values. It explains a change by operator,
/// then by function, and then gives the remainder. `control` and `treatment` may be null.
void judge_instructions(ComparisonRow& row, const InstructionCounts* control,
                        const InstructionCounts* treatment, double threshold);

}  // namespace userbench
