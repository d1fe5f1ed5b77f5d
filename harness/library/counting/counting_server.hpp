#pragma once

#include <functional>
#include <string>

#include "userbench/timer.hpp"

namespace userbench {

/// Sets up the task that a request names, and hands its loop to `count`.
using CountedTask =
    std::function<void(const std::string& task, const std::function<void(const Loop&)>& count)>;

/// The half of a CountingProcess that runs under Valgrind. It forks for each request, so Valgrind
/// starts only once, every task begins in the same state, and a crash ends no other task.
[[noreturn]] void serve_counts(const CountedTask& run_task);

/// Returns false if userbench was built without Valgrind's headers.
bool can_count();

}  // namespace userbench
