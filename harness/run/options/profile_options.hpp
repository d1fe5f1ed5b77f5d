#pragma once

#include <string>

#include "os/input/options.hpp"
#include "run/plan.hpp"

namespace userbench {

/// These options say which steps to profile, and what to record.
OptionSpecs profile_options();
Profiling read_profiling(const Options& options);
/// Returns the flags that ask for this profile again.
FlagList profiling_flags(const Profiling& profiling);

/// Throws an InputError if the engine cannot record what the profile needs.
void require_recordable(const Profiling& profiling, const Engine& engine);

/// These options say how to print a profile.
OptionSpecs view_options();
OptionSpec unfold_option(const char* group = "");
Blocks read_blocks(const Options& options);
/// Returns `view` with the changes that the options ask for.
TableView read_view(const Options& options, TableView view = {});

/// Reads a list such as 0,5-7, and sorts it.
std::vector<int> read_steps(const std::vector<Value>& values);

}  // namespace userbench
