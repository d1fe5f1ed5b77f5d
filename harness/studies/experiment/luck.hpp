#pragma once

#include "os/input/options.hpp"
#include "studies/experiment/contender.hpp"

// Left alone, the scheduler and malloc make one process faster than another throughout its life.
namespace userbench {

using CaseGroups = std::initializer_list<std::vector<CaseSpec>*>;

/// The flags that leave some of that luck in.
OptionSpecs luck_options();

/// Binds the threads of all these cases, unless the user has placed those of any.
void bind_threads(CaseGroups groups, const Options& options);

/// Whether the user has left the heap of all these cases to us.
bool may_steady_heaps(CaseGroups groups, const Options& options);

/// Whether the case is a model in our own LibTorch worker, whose allocator is left to us.
bool suits_pool(const CaseSpec& spec);

/// Where malloc puts a step's tensors depends on all that was allocated before, so a model can be a
/// few percent faster than a near twin in every one of its processes. So this also gives the
/// variants the pool, provided that it suits all of them.
void steady_the_heaps(std::vector<Variant>& variants);

/// These two take the logarithms of pairs' ratios of cost, and the smallest change that matters.
/// The first says whether a change is so large that it needs no steady heap to be seen.
bool is_plain_change(std::span<const double> ordinary, double threshold, double heap_luck);
/// The second says whether the ordinary heap tells another story, which is then the one that
/// counts.
bool heaps_disagree(std::span<const double> ordinary, std::span<const double> steady,
                    double threshold, bool allocates_alike = false);

}  // namespace userbench
