#pragma once

#include <string>

#include "os/input/options.hpp"
#include "run/plan.hpp"

namespace userbench {

/// Which steps to profile, and what to record.
OptionSpecs profile_options();
Profiling read_profiling(const Options& options);
/// Those that ask for it again, each after a space.
std::string profiling_flags(const Profiling& profiling);

/// How to print a profile.
OptionSpecs view_options();
/// `view` with what the options change of it.
TableView read_view(const Options& options, TableView view = {});

/// From a list such as 0,5-7; sorted.
std::vector<int> read_steps(const std::vector<Value>& values);

}  // namespace userbench
