// A steady heap sets glibc.malloc.hugetlb=1. As malloc starts, glibc then reads the kernel's mode
// of huge pages into a buffer on the stack, and compares it without ending the string. Unless the
// next byte happens to be zero, it never asks for a huge page. So a worker starts malloc itself, on
// a cleared stack, before any library's constructor can.

#include <malloc.h>

#include <array>
#include <cstring>

namespace {

[[gnu::noinline]] void clear_stack() {
  std::array<char, 16384> below;  // NOLINT(cppcoreguidelines-pro-type-member-init)
  explicit_bzero(below.data(), below.size());
}

void start_malloc() {
  // Unlike malloc, this never reaches a preloaded allocator, whose settings cannot be read yet. The
  // pointer spares a lazy lookup of the name, which would write on the stack again.
  int (*const volatile trim)(std::size_t) = malloc_trim;
  clear_stack();
  trim(0);
}

[[gnu::used, gnu::section(".preinit_array")]] void (*const kFirstOfAll)() = start_malloc;

}  // namespace
