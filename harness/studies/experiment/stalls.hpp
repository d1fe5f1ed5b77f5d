#pragma once

#include "studies/experiment/tally.hpp"

namespace userbench {

/// Whether the machine's stalls are all that sets the mean step of a variant and of the baseline
/// apart from their median, as far as a change of `threshold` goes. A model's own work falls on
/// the same steps of every process, or on one side more than on the other. Stalls do neither.
bool has_only_stalls(const SampleTally& tally, std::size_t variant, double threshold);

}  // namespace userbench
