#pragma once

#include "userbenchmark/suite.hpp"

namespace userbench {

/// Returns the suite and the flags of a case's saved command, as far as they suit an experiment.
/// Throws an InputError if the case cannot run in one.
std::pair<Suite, Options> read_saved_command(const std::string& command);

}  // namespace userbench
