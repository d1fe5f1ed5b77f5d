#pragma once

#include <array>

#include "analysis/compare/policy.hpp"
#include "run/driver.hpp"
#include "studies/experiment/rules.hpp"
#include "studies/revisions/workspace.hpp"

namespace userbench {

/// These exit statuses tell `git bisect run` to skip this commit, or to give up.
inline constexpr int kExitSkipCommit = 125;
inline constexpr int kExitAbortBisection = 128;

/// `ab` has two sides: the control, which is the baseline, and the treatment.
inline constexpr std::size_t kControl = 0;
inline constexpr std::size_t kTreatment = 1;
inline constexpr std::array kSides{kControl, kTreatment};
inline constexpr std::array kSideNames{"control", "treatment"};

struct AbSide {
  std::string label;
  /// The flags that set it apart.
  std::string flags;
  Plan plan;
  /// This is null unless revisions are compared.
  std::shared_ptr<const Workspace> workspace;
};

struct AbPlan {
  std::array<AbSide, 2> sides;
  Policy policy;
  /// The series that count beside each case's primary one.
  std::vector<std::string> counted;
  /// The cases share this budget, in place of each one's own.
  std::optional<double> total_budget_s;
  bool bisect = false;
  /// See ExperimentRules::is_rough.
  bool is_rough = false;
  /// If this names a series, a case ends once that one is settled.
  std::string follows;
  /// The user gave no budget, so an undecided change may get more than the default one.
  bool may_extend = false;
  bool may_steady_heap = false;
  OutputRule outputs = OutputRule::kWarn;
  Forking forking;
  /// Flags chose the cases, so the policy may have limits for others.
  bool is_narrowed = false;
  /// Whether to profile a change for its causes.
  bool explains = true;
  Blocks blocks = Blocks::kRolledUp;
  bool warns_of_same_code = true;
  /// Lines of progress start with this, which tells apart the comparisons of one command.
  std::string title;
  /// This is told each file that a revision loaded and does not hold.
  std::function<void(const std::string& file)> on_shared_file;
  /// These are saved with the result.
  std::vector<std::string> notes;
};

/// Leaves the outputs alone, unless the user requires them to be the same.
inline void ignore_outputs_unless_required(AbPlan& plan) {
  if (plan.outputs != OutputRule::kRequireSame) plan.outputs = OutputRule::kIgnore;
}

/// A case on each side. One is null when the case is on the other side only.
using CasePairing = std::array<const CaseSpec*, 2>;

/// Pairs cases by id, or directly when each side has one case.
std::vector<CasePairing> pair_cases(const AbPlan& plan);

/// Measures and saves the comparison. The caller must already catch stop signals.
Comparison measure_ab(const AbPlan& plan, Driver& driver, const Destination& destination);

/// Measures and saves the comparison, prints what `render` makes of it, and returns the exit
/// status.
int run_ab(const AbPlan& plan, Driver& driver,
           const std::function<std::string(const Comparison&)>& render);

}  // namespace userbench
