#pragma once

#include "userbenchmark/suite.hpp"

namespace userbench {

/// Returns the suite and the flags of a case's saved command, as far as they suit an experiment.
/// Throws an InputError if the case cannot run in one, or names a program that is not trusted.
/// The flags that are `typed` now come before the saved ones.
std::pair<Suite, Options> read_saved_command(const std::string& command,
                                             const std::vector<std::string>& run_ids,
                                             const Options& typed);

}  // namespace userbench
