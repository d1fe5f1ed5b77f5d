// A library that switches to the pool when it is loaded, for programs that cannot link to it, such
// as Python.

#include "userbench/pool_allocator.hpp"

namespace {

[[gnu::constructor]] void on_load() { userbench::use_pool_allocator(); }

}  // namespace
