#pragma once

#include "run/driver.hpp"

namespace userbench {

/// Where a run's cases keep their files, and who hears of each when it has finished.
struct CaseSink {
  std::function<CaseFiles(const std::string& id)> open;
  std::function<void(const CaseResult&)> finished;
  /// A quiet run leaves no lines of progress behind.
  bool is_quiet = false;
};

/// Measures each case of the plan into `result`, which lists them as pending. A case that fails
/// does not stop the others, and a stop signal does.
void measure_cases(const Plan& plan, Driver& driver, const InstancesFactory& start, Result& result,
                   const CaseSink& sink);

/// Measures the plan into its results tree, saving as it goes, and then prints the result. Returns
/// the exit status.
int run_plan(const Plan& plan, Driver& driver, const InstancesFactory& start);
/// Does the same, but leaves the printing and the exit status to `conclude`.
int run_plan(const Plan& plan, Driver& driver, const InstancesFactory& start,
             const std::function<int(const Result&, const RunStore&)>& conclude);

}  // namespace userbench
