#pragma once

#include <span>

#include "trace/events/timeline.hpp"

// A compiler's or a runtime's kernel may do the work of several modules at once.
namespace userbench {

/// Counts the kernel under the first of the modules that it covers, and lists it under the others.
void assign_kernel(Timeline& timeline, Event& kernel, std::span<const NameId> covered);

/// Compiled code leaves a mark such as "userbench.kernel#3,4" before a kernel that covers the
/// timeline's modules 3 and 4. This assigns those kernels and removes the marks. The events must be
/// sorted by nesting.
void resolve_kernel_marks(Timeline& timeline);

}  // namespace userbench
