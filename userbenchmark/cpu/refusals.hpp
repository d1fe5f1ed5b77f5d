#pragma once

#include "base/errors.hpp"
#include "os/input/options.hpp"

// TorchBench's options that userbench cannot honour. They are refused by name: ignoring one would
// measure something other than what was asked for.
namespace userbench::cpu {

OptionSpecs refused_options();

void refuse_impossible(const Options& options, Problems& problems);

}  // namespace userbench::cpu
