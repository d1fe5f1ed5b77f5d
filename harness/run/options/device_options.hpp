#pragma once

#include "os/input/options.hpp"
#include "run/plan.hpp"

namespace userbench {

OptionSpec device_option();

/// Applies --device to the case.
void read_device(CaseSpec& spec, const Options& options);

/// Returns the options that a suite has unless others are given. `run cpu` hides the GPUs, whereas
/// a study leaves a model where its own code puts it.
Options defaults_of_run(const std::string& suite);

/// Makes a plan of the suite `cpu` one of `cuda`, if all its cases are on a GPU.
void name_after_device(Plan& plan);

/// Returns the case with the device that loading `found` it on, so that its command repeats it.
CaseSpec with_found_device(CaseSpec spec, const Settings& found);

}  // namespace userbench
