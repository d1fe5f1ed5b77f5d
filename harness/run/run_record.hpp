#pragma once

#include "os/files/rewrite_pace.hpp"
#include "results/new_run.hpp"
#include "run/plan.hpp"

namespace userbench {

/// Returns the result of `plan` before anything has run.
Result pending_result(const Plan& plan);

/// A run's result and its place in the tree, from the start of the run to its end.
class RunRecord {
 public:
  /// Saves the plan's cases as pending, in a new run or in the one that the plan resumes.
  explicit RunRecord(const Plan& plan);

  [[nodiscard]] Result& result() { return result_; }
  [[nodiscard]] const RunStore& store() const { return store_; }

  /// Rewrites the summary.
  void save();
  /// Makes a finished case safe from a kill, in a time that does not grow with the run.
  void save_case(const CaseResult& entry);

 private:
  Result result_;
  RunStore store_;
  RewritePace pace_;
};

/// Prints the result and where it is. Returns the exit status.
int conclude_run(const Result& result, const RunStore& store);

}  // namespace userbench
