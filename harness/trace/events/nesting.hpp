#pragma once

#include <algorithm>
#include <tuple>
#include <vector>

#include "trace/events/timeline.hpp"

namespace userbench {

/// torch.profiler's rule for whether `inner`, which starts no earlier, is a child.
inline bool contains(const Event& outer, const Event& inner) {
  return inner.thread == outer.thread && inner.start_ns < outer.end_ns &&
         inner.end_ns <= outer.end_ns;
}

/// Thread by thread, each parent before its children.
inline void sort_by_nesting(std::vector<Event>& events) {
  const auto key = [](const Event& event) {
    return std::tuple(event.thread, event.start_ns, -event.end_ns);
  };
  if (!std::ranges::is_sorted(events, {}, key)) std::ranges::stable_sort(events, {}, key);
}

/// Calls `visit(event, parent)` for events so sorted; the outermost have a null parent.
template <class Events, class Visit>
void visit_nested(Events& events, const Visit& visit) {
  std::vector<decltype(events.data())> open;
  for (auto& event : events) {
    while (!open.empty() && !contains(*open.back(), event)) open.pop_back();
    visit(event, open.empty() ? nullptr : open.back());
    open.push_back(&event);
  }
}

}  // namespace userbench
