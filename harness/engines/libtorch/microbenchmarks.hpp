#pragma once

#include "engines/libtorch/worker_halves.hpp"

namespace userbench {

Measured time_microbenchmark(const WorkerHalves& halves, const LoadRequest& request,
                             const Method& method);

/// Answers a CountingProcess, whose tasks are LoadRequests.
[[noreturn]] void serve_microbenchmark_counts(const WorkerHalves& halves);

}  // namespace userbench
