#pragma once

#include "studies/timeit/snippet.hpp"

namespace userbench {

/// The snippet as a library for the worker that has loaded the file `libtorch`. It is kept in the
/// user's cache, as is a precompiled header. When it does not compile, the compiler's messages go
/// to stderr and an InputError is thrown.
fs::path compile_snippet(const Snippet& snippet, const fs::path& libtorch);

}  // namespace userbench
