#pragma once

#include <string>

#include "results/result.hpp"

namespace userbench {

/// Renders a result for the terminal: each profile, the table of cases, and why any did not finish.
std::string render_result(const Result& result);

/// Prints the cases' warnings on stderr.
void print_warnings(const Result& result);

}  // namespace userbench
