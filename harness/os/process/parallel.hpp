#pragma once

#include <cstddef>
#include <functional>

namespace userbench {

/// Returns the most threads that for_each_in_parallel() uses.
std::size_t parallel_threads();

/// Calls `work` with each index below `count`, on a few threads, and rethrows what it throws.
void for_each_in_parallel(std::size_t count, const std::function<void(std::size_t)>& work);

}  // namespace userbench
