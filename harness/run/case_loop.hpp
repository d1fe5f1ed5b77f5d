#pragma once

#include "run/plan.hpp"
#include "run/workers/instances.hpp"

namespace userbench {

/// Measures every case, saving as it goes, then prints the result. Returns the exit status.
int run_plan(const Plan& plan, const InstancesFactory& start);

}  // namespace userbench
