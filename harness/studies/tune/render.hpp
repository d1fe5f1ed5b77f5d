#pragma once

#include <string>

#include "studies/tune/tuning.hpp"

namespace userbench {

/// "faster (1.31x)".
std::string describe_attempt(const Attempt& attempt);

/// The finding, in one line.
std::string describe_finding(const Tuning& tuning);

std::string render_tuning(const Tuning& tuning);

}  // namespace userbench
