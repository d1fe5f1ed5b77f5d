#pragma once

#include "analysis/compare/comparison.hpp"
#include "analysis/compare/evidence.hpp"

namespace userbench {

/// 3% where the noise between runs is known, and else TorchBench's 7%.
double default_threshold(Basis basis);

/// A change needs an interval that excludes no change, and an estimate past the threshold.
/// Unchanged needs an interval inside it. Both directions use the same ratio, so swapping the sides
/// mirrors the verdict.
Verdict judge(const Evidence& evidence, Better better, double threshold);

/// Fills in the row's figures and verdict, and for an inconclusive one, what it does rule out and
/// what would decide it.
void conclude(ComparisonRow& row, const Evidence& evidence, double threshold);

}  // namespace userbench
