#pragma once

#include <vector>

#include "analysis/compare/comparison.hpp"

namespace userbench {

/// Counts repeat exactly, but for the allocator's part, which moves with the layout of the heap.
inline constexpr double kInstructionsThreshold = 0.005;

/// Judges a row of instructions that has both its values, and explains a change: by the operators
/// that it is in, then by function, and then the remainder. A side's counts may be null.
void judge_instructions(ComparisonRow& row, const InstructionCounts* control,
                        const InstructionCounts* treatment, double threshold);

}  // namespace userbench
