#pragma once

#include <memory>

#include "engines/libtorch/workload.hpp"
#include "protocol/worker.hpp"

namespace userbench {

/// Hands the request to the worker half of its suite.
std::unique_ptr<Workload> load_workload(const LoadRequest& request);

}  // namespace userbench
