#pragma once

#include "engines/libtorch/worker_halves.hpp"

// The cases whose code is in a library: those of plugins, and the statements of `timeit`.
namespace userbench {

void add_library_halves(WorkerHalves& halves);

/// Returns the suite and the name of each of a plugin's cases, as JSON.
std::string list_plugin_cases(const std::string& library);

}  // namespace userbench
