#pragma once

#include <string>

#include "userbench/tracer.hpp"

namespace userbench {

/// Names the switch that keeps events from `tracer`; empty if none does.
std::string explain_silence(const Tracer& tracer);

}  // namespace userbench
