#pragma once

#include "analysis/history/changes.hpp"
#include "os/input/options.hpp"

namespace userbench {

/// Measures the two commits of an alert against each other, in the repository of the current
/// folder. `options` may hold flags of `ab`. If that cannot be done, the outcome says why.
Confirmation confirm_alert(const Change& alert, const Options& options, double threshold);

}  // namespace userbench
