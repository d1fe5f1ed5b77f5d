#pragma once

#include <string>
#include <vector>

#include "os/process/process.hpp"

// The environment chooses a process's allocator, so that it applies from the first allocation.
namespace userbench {

inline constexpr const char* kSystemAllocator = "system";
inline constexpr const char* kPoolAllocator = "pool";

std::vector<std::string> allocator_names();

/// The library that switches any program which loads it to the pool.
fs::path pool_library();

/// The variables to add to `given` so that a process starts with the allocator `name`. Throws an
/// InputError if the allocator's library is not installed.
Variables allocator_variables(const std::string& name, Variables given);

/// Returns the variable to add to `given` so that glibc's malloc treats every process alike.
Variables steady_heap_variables(Variables given);

/// Whether setting this variable chooses or tunes malloc.
bool is_heap_variable(std::string_view name);

/// Whether this process was asked to use the pool allocator, which its main() must then install.
bool wants_pool_allocator();

/// Returns the requested allocator's name if it took effect. Otherwise returns "system", or the
/// file name of the library that replaced malloc.
std::string active_allocator();

}  // namespace userbench
