#pragma once

#include "os/input/options.hpp"
#include "run/case_spec.hpp"

// Left alone, the scheduler and malloc make one process faster than another throughout its life.
namespace userbench {

using CaseGroups = std::initializer_list<std::vector<CaseSpec>*>;

/// The flags that leave some of that luck in.
OptionSpecs luck_options();

/// Binds the threads and steadies the heap of all these cases. It does neither where the user has
/// chosen that for any of them.
void take_out_luck(CaseGroups groups, const Options& options);

/// Where malloc puts a step's tensors depends on all that was allocated before, so a model can be a
/// few percent faster than a near twin in every one of its processes. This gives the pool to cases
/// whose heap is steadied, provided that all of them are models in our own LibTorch worker.
void take_out_layout(CaseGroups groups);

}  // namespace userbench
