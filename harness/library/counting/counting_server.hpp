#pragma once

#include <functional>
#include <string>

#include "userbench/timer.hpp"

namespace userbench {

/// Sets up the task that a request names, and hands its loop to `count`.
using CountedTask =
    std::function<void(const std::string& task, const std::function<void(const Loop&)>& count)>;

/// The side of a CountingProcess that runs under Valgrind. It forks for each request, so Valgrind
/// starts once and yet every task begins in the same state, and one that crashes ends no other.
[[noreturn]] void serve_counts(const CountedTask& run_task);

/// False when this was built without Valgrind's headers.
bool can_count();

}  // namespace userbench
