#pragma once

#include <functional>
#include <optional>
#include <string>

#include "analysis/compare/policy.hpp"
#include "run/plan.hpp"
#include "studies/experiment/turns.hpp"

namespace userbench {

/// For `git bisect run`: this commit cannot be judged.
inline constexpr int kExitSkipCommit = 125;
inline constexpr int kExitAbortBisection = 128;

inline constexpr double kDefaultAbBudgetS = 60;

struct AbSide {
  std::string label;
  /// What sets it apart.
  std::string flags;
  Plan plan;
};

struct AbPlan {
  BothSides<AbSide> sides;
  Policy policy;
  /// Shared by the cases, in place of each one's own.
  std::optional<double> total_budget_s;
  bool bisect = false;
  bool require_same_output = false;
  /// Saved with the result.
  std::vector<std::string> notes;
};

/// Either may be null, when the case is on one side only.
using CasePairing = BothSides<const PlannedCase*>;

/// By id, or directly when each side has one case.
std::vector<CasePairing> pair_cases(const AbPlan& plan);

/// Has both sides' OpenMP threads bound to cores, unless the user has said how to place them.
/// Left to the scheduler, one process of a pair can be luckier than the other throughout.
void pin_threads(BothSides<WorkerProgram*> workers);

/// Measures and saves the comparison, prints what `render` makes of it, and returns the exit
/// status.
int run_ab(const AbPlan& plan, const std::function<std::string(const Comparison&)>& render);

}  // namespace userbench
