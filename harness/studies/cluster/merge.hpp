#pragma once

#include <vector>

#include "results/tree/reading.hpp"

namespace userbench {

/// Makes one run from several with different cases. A case of the shards' plan that none has is
/// pending. Throws an InputError when they do not belong together, or two have the same case.
Result merge_runs(const std::vector<SavedRun>& parts);

/// Returns a case of `part` with the environment that it was measured in, for another run to hold.
CaseResult adopted_case(const Result& part, CaseResult entry);

/// Sets the run's environment, apart from its time, to what its cases' own have.
void describe_by_cases(Result& whole);

/// Gives `run_folder` the logs, profiles and traces of the part's cases.
void adopt_case_files(const fs::path& run_folder, const SavedRun& part);

}  // namespace userbench
