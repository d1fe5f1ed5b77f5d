#pragma once

#include "base/errors.hpp"
#include "os/input/options.hpp"

// TorchBench's options that are not ours. Those that userbench cannot honour are refused by name,
// since ignoring one would measure something other than what was asked for.
namespace userbench::cpu {

OptionSpecs torchbench_options();

void refuse_impossible(const Options& options, Problems& problems);

/// TorchBench's parser takes any clear beginning of a flag, so its flags may be shortened here too.
void allow_torchbench_abbreviations(OptionSpecs& specs);

}  // namespace userbench::cpu
