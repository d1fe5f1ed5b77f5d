#pragma once

#include "run/plan.hpp"
#include "run/workers/instances.hpp"

namespace userbench {

/// Measures a plan of microbenchmarks, and hands any other to run_plan(). Either saves as it goes,
/// prints the result, and returns the exit status.
int run_suite(const Plan& plan, const InstancesFactory& start);

}  // namespace userbench
