#pragma once

#include "base/errors.hpp"
#include "base/json_fwd.hpp"
#include "results/tree/run_store.hpp"
#include "run/case_spec.hpp"

namespace userbench {

/// Everything that a run will do, checked and fixed before it starts. Its JSON form is for
/// --in-process, which hands the plan to the worker.
struct Plan {
  std::string suite;
  std::vector<CaseSpec> cases;
  Destination destination;
  /// The entries of `environ` that the user set.
  Fields labels;
  Fields tags;
  TableView view;
  bool traces_harness = false;
  /// The flags that planned it, as the summary records them.
  std::vector<std::string> flags;
  std::optional<Shard> shard;
  /// The summary of an earlier run, whose unfinished cases these are.
  fs::path resumes;

  void require_engines() const {
    for (const CaseSpec& spec : cases) spec.require_engines();
  }

  JSON_MEMBERS(suite, cases, destination, labels, tags, view, traces_harness, flags, shard, resumes)
};

/// Throws an InputError for more cases than a plan may have. The count is a double because a
/// product of lists may fit no integer.
inline void require_plannable(double cases) {
  constexpr int kMostCases = 100'000;
  if (cases <= kMostCases) return;
  throw InputError("the lists multiply to more than " + std::to_string(kMostCases) +
                   " cases, the limit; shorten them, or split the run");
}

/// Each case holds the list of its profiled steps, so their sum over a plan has a limit too.
inline void require_plannable_steps(double steps) {
  constexpr int kMostListedSteps = 5 * kMostSteps;
  if (steps <= kMostListedSteps) return;
  throw InputError("the cases would profile more than " + std::to_string(kMostListedSteps) +
                   " steps in all, the limit; choose fewer steps, or split the run");
}

}  // namespace userbench
