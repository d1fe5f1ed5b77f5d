#pragma once

#include "os/input/options.hpp"
#include "run/case_spec.hpp"

// The options that say how a case's processes start: on which cores, how many, and their allocator.
namespace userbench {

OptionSpecs placement_options();

/// Returns `base` placed as the options say, once for each allocator. A pinned case gets the number
/// of threads that its CPUs suit.
std::vector<CaseSpec> read_placements(CaseSpec base, const Options& options);

/// Returns the allocator that --launcher-args names, if it names one.
std::optional<Value> launchers_allocator(const Options& options);

/// Returns the flags that split_into_instances() adds to a case.
FlagList instance_flags(std::optional<int> count, int cores_each);

/// Spreads a case over instances of that many cores. Without a count, it makes as many as fit.
void split_into_instances(CaseSpec& spec, std::optional<int> count, int cores_each);

}  // namespace userbench
