#pragma once

#include "os/input/options.hpp"
#include "run/case_spec.hpp"

// Left alone, the scheduler and malloc make one process faster than another throughout its life.
namespace userbench {

/// The flags that leave some of that luck in.
OptionSpecs luck_options();

/// Binds the threads and steadies the heap of all these cases. It does neither where the user has
/// chosen that for any of them.
void take_out_luck(std::initializer_list<std::vector<CaseSpec>*> groups, const Options& options);

}  // namespace userbench
