#pragma once

#include <memory>

#include "engines/libtorch/workload.hpp"
#include "protocol/worker.hpp"

namespace userbench::cpu {

/// The eval or train step of a model, on seeded weights and one seeded batch.
std::unique_ptr<Workload> load_model_steps(const LoadRequest& request);

}  // namespace userbench::cpu
