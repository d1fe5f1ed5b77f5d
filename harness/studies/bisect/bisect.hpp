#pragma once

#include "userbenchmark/suite.hpp"

namespace userbench {

/// Finds the commits between two revisions that made a case slower, prints them and returns the
/// exit status. `options` are those of `ab`, and `flag_line` is those of them that affect the
/// answer.
int run_bisection(const Suite& suite, const Options& options, const std::string& flag_line,
                  const Value& good, const Value& bad);

}  // namespace userbench
