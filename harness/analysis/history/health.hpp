#pragma once

#include <optional>
#include <string>
#include <vector>

#include "analysis/compare/policy.hpp"
#include "results/tree/reading.hpp"

namespace userbench {

/// A reason why the latest figures are incomplete or out of date.
struct Gap {
  /// A case's status, "vanished" or "stale".
  std::string kind;
  /// This is empty when the gap is about the whole run.
  std::string case_id;
  std::string detail;
  const SavedRun* run = nullptr;
  /// This is false for a case that the policy only reports on.
  bool counts = true;
};

/// Checks the newest run of each machine and branch that took part in the latest night. `runs` is
/// oldest first, and not empty.
std::vector<Gap> find_gaps(const std::vector<SavedRun>& runs, const Policy& policy,
                           std::optional<double> max_age_s);

}  // namespace userbench
