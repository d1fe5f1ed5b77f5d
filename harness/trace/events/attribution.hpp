#pragma once

#include "trace/events/timeline.hpp"

namespace userbench {

/// Sorts the events by nesting, and gives each its phase, module and stack: those of what encloses
/// it or, in the backward pass, of the forward operator that made its node. Module spans are used
/// up. Python's frames become stacks of up to `python_depth`.
void attribute(Timeline& timeline, int python_depth = 0);

/// The attributed events, with a span around each run of them that belongs to one module.
std::vector<Event> with_module_spans(const Timeline& timeline);

}  // namespace userbench
