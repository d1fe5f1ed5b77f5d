#pragma once

#include <string>

#include "studies/tune/tuning.hpp"

namespace userbench {

/// Returns a phrase such as "faster (1.31x)".
std::string describe_attempt(const Attempt& attempt);

/// Says in one line what was found.
std::string describe_finding(const Tuning& tuning);

std::string render_tuning(const Tuning& tuning);

}  // namespace userbench
