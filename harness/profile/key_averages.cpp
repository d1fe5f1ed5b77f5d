#include "profile/key_averages.hpp"

#include <algorithm>
#include <map>
#include <tuple>
#include <utility>

#include "base/text.hpp"

namespace userbench {
namespace {

struct Sums {
  std::int64_t calls = 0;
  std::int64_t self_ns = 0;
  std::int64_t total_ns = 0;

  void add(const Sums& other) {
    calls += other.calls;
    self_ns += other.self_ns;
    total_ns += other.total_ns;
  }
};

using SumsByShapes = std::map<std::optional<NameId>, Sums>;

/// An event whose children are still being visited.
struct OpenEvent {
  const Event* event;
  std::int64_t covered_until_ns;
  std::int64_t covered_ns = 0;
  int children = 0;
  /// Held back until it is known whether that child is the only one.
  const Event* last_child = nullptr;
  Sums last_child_sums;

  [[nodiscard]] bool contains(const Event& other) const {
    return other.thread == event->thread && other.start_ns < event->end_ns &&
           other.end_ns <= event->end_ns;
  }

  void adopt(const Event& child) {
    covered_ns +=
        std::max<std::int64_t>(0, child.end_ns - std::max(child.start_ns, covered_until_ns));
    covered_until_ns = std::max(covered_until_ns, child.end_ns);
    ++children;
  }
};

/// Thread by thread, each parent before its children.
std::vector<const Event*> in_nesting_order(const std::vector<Event>& events) {
  std::vector<const Event*> order;
  order.reserve(events.size());
  for (const Event& event : events) order.push_back(&event);
  const auto key = [](const Event* event) {
    return std::tuple(event->thread, event->start_ns, -event->end_ns);
  };
  if (!std::ranges::is_sorted(order, {}, key)) std::ranges::stable_sort(order, {}, key);
  return order;
}

std::vector<SumsByShapes> sum_by_name(const Timeline& timeline) {
  std::vector<SumsByShapes> sums(timeline.names.size());
  std::vector<OpenEvent> open;
  const auto count = [&](const Event* event, const Sums& own) {
    if (event != nullptr) sums[event->name][event->shapes].add(own);
  };
  const auto close_innermost = [&] {
    const OpenEvent closing = open.back();
    open.pop_back();
    const std::int64_t duration_ns = closing.event->end_ns - closing.event->start_ns;
    Sums own{.calls = 1, .self_ns = duration_ns - closing.covered_ns, .total_ns = duration_ns};
    if (closing.children == 1 && closing.last_child->name == closing.event->name) {
      own.self_ns += closing.last_child_sums.self_ns;
    } else {
      count(closing.last_child, closing.last_child_sums);
    }
    if (open.empty()) {
      count(closing.event, own);
    } else {
      count(std::exchange(open.back().last_child, closing.event),
            std::exchange(open.back().last_child_sums, own));
    }
  };
  for (const Event* event : in_nesting_order(timeline.events)) {
    while (!open.empty() && !open.back().contains(*event)) close_innermost();
    if (!open.empty()) open.back().adopt(*event);
    open.push_back({.event = event, .covered_until_ns = event->start_ns});
  }
  while (!open.empty()) close_innermost();
  return sums;
}

}  // namespace

Profile key_averages(const Timeline& timeline) {
  Profile profile{.events = std::ssize(timeline.events), .dropped_events = timeline.dropped_events};
  const auto add_rows = [&](const std::string& name, const SumsByShapes& sums) {
    for (const auto& [shapes, sum] : sums) {
      profile.rows.push_back(
          {.name = name,
           .calls = sum.calls,
           .self_us = static_cast<double>(sum.self_ns) / 1e3,
           .total_us = static_cast<double>(sum.total_ns) / 1e3,
           .shapes = shapes ? std::optional(timeline.shapes[*shapes]) : std::nullopt});
    }
  };

  const std::vector<SumsByShapes> sums = sum_by_name(timeline);
  SumsByShapes all_steps;
  for (NameId id = 0; id < timeline.names.size(); ++id) {
    const std::string& name = timeline.names[id];
    const auto step = name.starts_with(kStepPrefix) ? parse_integer(name.substr(kStepPrefix.size()))
                                                    : std::nullopt;
    if (!step) {
      add_rows(name, sums[id]);
    } else if (!sums[id].empty()) {
      profile.steps.push_back(static_cast<int>(*step));
      for (const auto& [shapes, sum] : sums[id]) all_steps[shapes].add(sum);
    }
  }
  add_rows("ProfilerStep*", all_steps);
  std::ranges::sort(profile.steps);
  std::ranges::stable_sort(profile.rows, std::greater{}, &ProfileRow::self_us);
  return profile;
}

}  // namespace userbench
