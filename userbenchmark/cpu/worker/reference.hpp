#pragma once

#include <memory>

#include "engines/libtorch/workload.hpp"
#include "protocol/worker.hpp"

namespace userbench::cpu {

/// For --reference, whose file may be a model or the outputs themselves.
std::unique_ptr<Workload> load_reference(const LoadRequest& request);

}  // namespace userbench::cpu
