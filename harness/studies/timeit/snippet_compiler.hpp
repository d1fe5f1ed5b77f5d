#pragma once

#include "studies/timeit/snippet.hpp"

namespace userbench {

/// Compiles the snippet to a library for the worker that loaded the file `libtorch`. The library
/// and a precompiled header are kept in the user's cache. If the snippet does not compile, this
/// prints the compiler's messages on stderr and throws an InputError.
fs::path compile_snippet(const Snippet& snippet, const fs::path& libtorch);

}  // namespace userbench
