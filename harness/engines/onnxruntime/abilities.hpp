#pragma once

#include "protocol/abilities.hpp"

// What the ONNX Runtime engine can do. This needs no ONNX Runtime, so the planner links it as well.
namespace userbench {

inline constexpr const char* kOnnxRuntimeWorkerName = "userbench-onnxruntime-worker";

const Abilities& onnxruntime_abilities();

}  // namespace userbench
