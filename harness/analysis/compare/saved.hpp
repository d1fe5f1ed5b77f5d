#pragma once

#include <string>
#include <vector>

#include "analysis/compare/comparison.hpp"
#include "analysis/compare/policy.hpp"
#include "results/tree/reading.hpp"

namespace userbench {

struct SavedSide {
  std::string label;
  /// Oldest first, and never empty.
  std::vector<SavedRun> runs;
};

/// Judges each metric on the best evidence that there is for it. `history` may be empty.
Comparison compare_saved(const SavedSide& control, const SavedSide& treatment,
                         std::vector<SavedRun> history, const Policy& policy);

}  // namespace userbench
