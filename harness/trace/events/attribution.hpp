#pragma once

#include "trace/events/timeline.hpp"

namespace userbench {

/// Sorts the events by nesting, and gives each a phase, module and stack. These come from the
/// enclosing event or, in the backward pass, from the forward operator that made the autograd node.
/// Work on a GPU has those of its launch. Module spans are then removed. Python frames become
/// stacks up to `python_depth` deep.
void attribute(Timeline& timeline, int python_depth = 0);

/// The attributed events, with a span around each run of them that belongs to one module.
std::vector<Event> with_module_spans(const Timeline& timeline);

}  // namespace userbench
