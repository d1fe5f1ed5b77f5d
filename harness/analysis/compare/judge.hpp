#pragma once

#include "analysis/compare/comparison.hpp"
#include "analysis/compare/evidence.hpp"

namespace userbench {

/// Returns 3% where the noise between runs is known, and otherwise TorchBench's 7%.
double default_threshold(Basis basis);

/// A change needs an estimate past the threshold, and a confidence interval wholly above or below
/// zero. "Unchanged" needs the whole interval within the threshold. Both directions use the same
/// ratio, so swapping control and treatment mirrors the verdict.
Verdict judge(const Evidence& evidence, Better better, double threshold);

/// Fills in the row's figures and verdict. For an inconclusive row, the note says what is ruled out
/// and what would decide it.
void conclude(ComparisonRow& row, const Evidence& evidence, double threshold);

/// Fills in the verdict of a row that has both its values, but no ratio, as some are not above
/// zero. A rate that fell to zero has regressed, and one that rose from zero has improved.
void conclude_without_ratio(ComparisonRow& row);

}  // namespace userbench
