#pragma once

#include "run/plan.hpp"
#include "studies/cluster/slurm_request.hpp"

namespace userbench {

/// Has Slurm run the plan's shards, and gathers their cases into one run as they finish. Returns
/// the exit status.
int run_on_slurm(const Plan& plan, const SlurmRequest& request);

/// Whether a case came to an end of its own, good or bad. One lost with its task did not.
bool is_finished(const CaseResult& entry);

/// Gathers what tasks finished after the command that watched them had gone. False if none did.
bool adopt_abandoned_tasks(Result& result, const fs::path& run_folder);

}  // namespace userbench
