#pragma once

#include <string>
#include <vector>

#include "os/process/process.hpp"

// A process's allocator is chosen by its environment, so that it holds from the first allocation.
namespace userbench {

inline constexpr const char* kSystemAllocator = "system";
inline constexpr const char* kPoolAllocator = "pool";

std::vector<std::string> allocator_names();

/// The library that switches any program which loads it to the pool.
fs::path pool_library();

/// What a process that would get `given` needs as well, to start with that allocator. Throws an
/// InputError if its library is not installed.
Variables allocator_variables(const std::string& name, const Variables& given);

/// Whether this process was started for the pool, which its main() must then install.
bool wants_pool_allocator();

/// One of allocator_names() if it was asked for and took effect; or else "system", or the file name
/// of the library that replaced malloc.
std::string active_allocator();

}  // namespace userbench
