#pragma once

#include "protocol/microbenchmark.hpp"
#include "userbench/timer.hpp"

namespace userbench {

/// Adds a step for each repetition, and the library's JSON, to what `measured` says of the work.
void run_google_benchmark(const Loop& loop, const Method& method, Measured& measured);

}  // namespace userbench
