#pragma once

#include <string>
#include <vector>

#include "os/files/files.hpp"

// These functions find the programs that are needed at run time. Each throws an InputError that
// says what to install or set.
namespace userbench {

/// Returns $CXX with its arguments. Without it, tries this build's compiler in LibTorch's `prefix`,
/// then at its path during the build, and then c++.
std::vector<std::string> find_compiler(const fs::path& prefix);

/// Returns $USERBENCH_VALGRIND. Without it, looks beside this program, in this build, then on PATH.
fs::path find_valgrind();

}  // namespace userbench
