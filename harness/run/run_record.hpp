#pragma once

#include "run/plan.hpp"

// The result of a run from its start to its end, whatever measures its cases.
namespace userbench {

/// What `environ` holds before any worker has described itself.
Fields describe_run(const Plan& plan);

/// The result of `plan` before anything has run.
Result pending_result(const Plan& plan);

/// That of the run which `plan` resumes, with the plan's cases pending again; or else the above.
Result starting_result(const Plan& plan);

/// Claims the run's place, and notes it in `result`.
RunStore open_store(const Plan& plan, Result& result);

/// Prints the result and where it is. Returns the exit status.
int conclude_run(const Result& result, const RunStore& store);

}  // namespace userbench
