#pragma once

#include <optional>
#include <string>
#include <vector>

#include "analysis/compare/policy.hpp"
#include "results/tree/reading.hpp"

namespace userbench {

/// A gap of this kind is a regression, where the others are failures.
inline constexpr const char* kPastLimit = "limit";

/// A reason why the latest figures are incomplete, out of date or past a limit.
struct Gap {
  /// A case's status, "vanished", "stale" or kPastLimit.
  std::string kind;
  /// This is empty when the gap is about the whole run.
  std::string case_id;
  std::string detail;
  const SavedRun* run = nullptr;
  /// This is false for a gap that is only shown.
  bool counts = true;
};

/// Checks the newest run of each machine and branch that took part in the latest night. `runs` is
/// oldest first, and not empty.
std::vector<Gap> find_gaps(const std::vector<SavedRun>& runs, const Policy& policy,
                           std::optional<double> max_age_s);

}  // namespace userbench
