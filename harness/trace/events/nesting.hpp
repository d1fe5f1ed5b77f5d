#pragma once

#include <algorithm>
#include <tuple>
#include <vector>

#include "trace/events/timeline.hpp"

namespace userbench {

/// Whether `inner`, which starts no earlier, is a child of `outer` by torch.profiler's rule.
inline bool contains(const Event& outer, const Event& inner) {
  return inner.thread == outer.thread && inner.start_ns < outer.end_ns &&
         inner.end_ns <= outer.end_ns;
}

/// Whether `later`, which is no child of `earlier`, starts before that one ends. The time that they
/// share belongs to `later`.
inline bool cuts_into(const Event& earlier, const Event& later) {
  return later.thread == earlier.thread && later.start_ns < earlier.end_ns;
}

/// Sorts the events by thread, and puts each parent before its children.
inline void sort_by_nesting(std::vector<Event>& events) {
  const auto key = [](const Event& event) {
    return std::tuple(event.thread, event.start_ns, -event.end_ns);
  };
  if (!std::ranges::is_sorted(events, {}, key)) std::ranges::stable_sort(events, {}, key);
}

/// Calls `visit(event, parent)` on events sorted by nesting. An outermost event's parent is null.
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
