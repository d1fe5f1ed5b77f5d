#pragma once

#include <string>

#include "userbench/tracer.hpp"

namespace userbench {

/// The variable that leads a spawned program to the tracer that was shared with it.
inline constexpr const char* kAddressVariable = "USERBENCH_TRACER";

/// Names the switch that keeps events from `tracer`; empty if none does.
std::string explain_silence(const Tracer& tracer);

}  // namespace userbench
