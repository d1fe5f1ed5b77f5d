#pragma once

#include <set>
#include <string>
#include <vector>

#include "analysis/compare/policy.hpp"

namespace userbench {

/// What a command measured, and so what a policy's limits can apply to.
struct Coverage {
  std::set<std::string> keys;
  /// The ids of the cases that have figures, and of those that were planned and have none here.
  std::set<std::string> measured;
  std::set<std::string> unmeasured;
  /// Flags chose the cases, so a limit may be meant for one that they left out.
  bool is_narrowed = false;

  void add(const Result& run);
  void add(const Comparison& comparison);
};

/// Whether one of these flags, each written as "--name=value", chooses among a suite's cases.
bool narrows_cases(const std::vector<std::string>& flags);

/// Throws an InputError for a limit that guards nothing, unless its case was left out or failed.
void require_limits_apply(const Policy& policy, const Coverage& coverage);

}  // namespace userbench
