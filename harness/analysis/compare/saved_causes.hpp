#pragma once

#include <vector>

#include "analysis/compare/case_series.hpp"
#include "analysis/compare/comparison.hpp"
#include "trace/profile/roll_up.hpp"

namespace userbench {

/// A change of one case's latency between saved runs.
struct SavedChange {
  std::vector<Reading> before;
  std::vector<Reading> after;
  double delta_ms = 0;
  /// Where its causes go. They stay empty unless both sides have a profile.
  std::vector<Cause>* causes = nullptr;
};

/// Finds the causes of all the changes together, since the profiles that a run was read without
/// have to be fetched from its file.
void fill_in_causes(std::vector<SavedChange> changes, Blocks blocks = Blocks::kRolledUp);

}  // namespace userbench
