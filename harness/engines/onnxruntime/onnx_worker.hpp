#pragma once

#include <memory>

#include "protocol/worker.hpp"

namespace userbench {

/// Returns a worker that runs an ONNX file on ONNX Runtime, in this process.
std::unique_ptr<Worker> make_onnx_worker();

}  // namespace userbench
