#pragma once

#include "analysis/findings/observation.hpp"
#include "os/files/files.hpp"
#include "studies/experiment/saved_command.hpp"

namespace userbench {

struct ObservedCase {
  Observation seen;
  /// These are empty unless a result has the case.
  SavedCommand command;
  std::string workload;
};

/// Reads the measured cases of a result, or a trace or profile.json as one case. Throws an
/// InputError that says how to make a profile, if the file is none.
std::vector<ObservedCase> read_observations(const fs::path& file);

}  // namespace userbench
