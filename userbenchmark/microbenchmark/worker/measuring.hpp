#pragma once

#include <string>

#include "protocol/worker.hpp"

// What a worker does for microbenchmarks.
namespace userbench {

Measured time_microbenchmark(const LoadRequest& request, const Method& method);

/// Answers a CountingProcess, whose tasks are LoadRequests.
[[noreturn]] void serve_microbenchmark_counts();

/// As JSON: the suite and the name of each.
std::string list_plugin_cases(const std::string& library);

}  // namespace userbench
