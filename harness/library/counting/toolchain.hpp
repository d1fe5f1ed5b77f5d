#pragma once

#include <string>
#include <vector>

#include "os/files/files.hpp"

// The programs that are needed at run time. Each function throws an InputError that says what to
// install or set.
namespace userbench {

/// CXX with its arguments; else the compiler of this build, as found in LibTorch's `prefix` or
/// where it was then; else c++.
std::vector<std::string> find_compiler(const fs::path& prefix);

/// USERBENCH_VALGRIND; else the one beside this program, that of this build, or that on PATH.
fs::path find_valgrind();

}  // namespace userbench
