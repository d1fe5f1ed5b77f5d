#pragma once

#include <string>
#include <vector>

#include "analysis/compare/comparison.hpp"
#include "analysis/compare/policy.hpp"
#include "results/tree/reading.hpp"
#include "trace/profile/roll_up.hpp"

namespace userbench {

struct SavedSide {
  std::string label;
  /// There is at least one run, and the oldest comes first.
  std::vector<SavedRun> runs;
};

/// Judges each metric on the best evidence that there is for it.
Comparison compare_saved(const SavedSide& control, const SavedSide& treatment,
                         std::optional<std::vector<SavedRun>> history, const Policy& policy,
                         Blocks blocks = Blocks::kRolledUp);

}  // namespace userbench
