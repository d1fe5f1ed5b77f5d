#include "profile/key_averages.hpp"

#include <algorithm>
#include <tuple>

#include "base/text.hpp"

namespace userbench {
namespace {

struct Sums {
  std::int64_t calls = 0;
  std::int64_t self_ns = 0;
  std::int64_t total_ns = 0;
};

/// An event whose children are still being visited.
struct OpenEvent {
  const Event* event;
  std::int64_t covered_until_ns;
  std::int64_t covered_ns = 0;
  int children = 0;
  const Event* last_child = nullptr;

  [[nodiscard]] bool contains(const Event& other) const {
    return other.thread == event->thread && other.start_ns < event->end_ns &&
           other.end_ns <= event->end_ns;
  }

  void adopt(const Event& child) {
    covered_ns +=
        std::max<std::int64_t>(0, child.end_ns - std::max(child.start_ns, covered_until_ns));
    covered_until_ns = std::max(covered_until_ns, child.end_ns);
    ++children;
    last_child = &child;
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

std::vector<Sums> sum_by_name(const Timeline& timeline) {
  std::vector<Sums> sums(timeline.names.size());
  std::vector<OpenEvent> open;
  const auto close_innermost = [&] {
    const OpenEvent& closing = open.back();
    const std::int64_t duration_ns = closing.event->end_ns - closing.event->start_ns;
    Sums& sum = sums[closing.event->name];
    sum.calls += 1;
    sum.total_ns += duration_ns;
    sum.self_ns += duration_ns - closing.covered_ns;
    if (closing.children == 1 && closing.last_child->name == closing.event->name) {
      sum.calls -= 1;
      sum.total_ns -= closing.covered_ns;
    }
    open.pop_back();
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
  const auto add_row = [&](const std::string& name, const Sums& sum) {
    if (sum.calls == 0) return;
    profile.rows.push_back({.name = name,
                            .calls = sum.calls,
                            .self_us = static_cast<double>(sum.self_ns) / 1e3,
                            .total_us = static_cast<double>(sum.total_ns) / 1e3});
  };

  const std::vector<Sums> sums = sum_by_name(timeline);
  Sums all_steps;
  for (NameId id = 0; id < timeline.names.size(); ++id) {
    const std::string& name = timeline.names[id];
    const auto step = name.starts_with(kStepPrefix) ? parse_integer(name.substr(kStepPrefix.size()))
                                                    : std::nullopt;
    if (!step) {
      add_row(name, sums[id]);
    } else if (sums[id].calls > 0) {
      profile.steps.push_back(static_cast<int>(*step));
      all_steps.calls += sums[id].calls;
      all_steps.self_ns += sums[id].self_ns;
      all_steps.total_ns += sums[id].total_ns;
    }
  }
  add_row("ProfilerStep*", all_steps);
  std::ranges::sort(profile.steps);
  std::ranges::stable_sort(profile.rows, std::greater{}, &ProfileRow::self_us);
  return profile;
}

}  // namespace userbench
