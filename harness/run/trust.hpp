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

/// Returns this shell's value of a variable that --env gave to a run with that `environ`, unless
/// the hash there shows it to be another.
std::optional<std::string> same_value_in_shell(const std::string& name, const Fields& environment);

/// The flags by which a program is typed again.
OptionSpecs program_options();

}  // namespace userbench
