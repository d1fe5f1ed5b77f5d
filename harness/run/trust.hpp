#pragma once

#include "os/input/options.hpp"
#include "run/plan.hpp"

// A result may come from anywhere, so it does not choose which programs run.
namespace userbench {

/// Notes that this user, in the current folder, gave the run the programs that its plan names.
void mark_programs(const std::string& run_id, const Plan& plan);

/// Returns the ids of the runs that a result consists of.
std::vector<std::string> run_ids_of(const Result& result);

/// Throws an InputError that names each program in `saved` that was not marked for one of those
/// runs, is not `typed` again, and is no model that the current repository tracks.
void require_trusted_programs(const Options& saved, const Options& typed,
                              const std::vector<std::string>& run_ids);

/// Returns the options that a run with that `environ` saved, without the variables that are `typed`
/// again. A variable whose value was not saved gets this shell's, which must have the saved hash. A
/// command must be typed again if it has lost a secret.
Options with_withheld_parts(Options saved, const Options& typed, const Fields& environment);

/// The flags by which a program is typed again.
OptionSpecs program_options();

}  // namespace userbench
