#include "trace/profile/event_sums.hpp"

#include <algorithm>
#include <utility>

#include "base/saturating.hpp"
#include "trace/events/nesting.hpp"
#include "trace/profile/flops.hpp"

namespace userbench {
namespace {

/// Adds the figures that exclude children, and so can pass to a parent that absorbs the event.
void add_own_part(EventSums& sums, const EventSums& other) {
  add_to(sums.self_ns, other.self_ns);
  add_to(sums.slowest_ns, other.slowest_ns);
  add_to(sums.self_bytes, other.self_bytes);
  add_to(sums.flops_ns, other.flops_ns);
  if (other.flops) sums.flops = sums.flops.value_or(0) + *other.flops;
}

/// An event whose children are still being visited.
struct OpenEvent {
  const Event* event;
  std::int64_t covered_until_ns;
  EventSums own;
  bool is_in_counted_work = false;
  int children = 0;
  /// A first child with its parent's name waits here. If it is the only child, the two merge.
  std::optional<EventSums> first_child;

  /// Takes a stretch out of the self time, except for what earlier stretches took.
  void cover(std::int64_t from_ns, std::int64_t to_ns) {
    own.self_ns -= std::max<std::int64_t>(0, to_ns - std::max(from_ns, covered_until_ns));
    covered_until_ns = std::max(covered_until_ns, to_ns);
  }
};

class Summation {
 public:
  Summation(const Timeline& timeline, bool with_flops, const Event* slowest_step)
      : timeline_(timeline),
        with_flops_(with_flops),
        slowest_step_(slowest_step),
        allocations_(timeline.allocations) {
    std::ranges::stable_sort(allocations_, {}, place_of);
  }

  std::vector<EventSums> run() {
    auto allocation = allocations_.begin();
    for (const Event& event : timeline_.events) {
      if (event.category == Category::kDeviceWork) continue;
      while (allocation != allocations_.end() &&
             place_of(*allocation) < std::pair(event.thread, event.start_ns))
        add(*allocation++);
      while (!open_.empty() && !contains(*open_.back().event, event)) {
        if (cuts_into(*open_.back().event, event))
          open_.back().cover(event.start_ns, open_.back().event->end_ns);
        close_innermost();
      }
      open(event);
    }
    while (allocation != allocations_.end()) add(*allocation++);
    while (!open_.empty()) close_innermost();
    return std::move(sums_);
  }

 private:
  static std::pair<NameId, std::int64_t> place_of(const Allocation& allocation) {
    return {allocation.thread, allocation.time_ns};
  }

  void open(const Event& event) {
    const std::int64_t duration_ns = event.end_ns - event.start_ns;
    bool is_in_counted_work = false;
    if (!open_.empty()) {
      OpenEvent& parent = open_.back();
      parent.cover(event.start_ns, event.end_ns);
      is_in_counted_work = parent.is_in_counted_work;
    }
    open_.push_back({.event = &event,
                     .covered_until_ns = event.start_ns,
                     .own = {.key = {event.name, event.thread, event.inputs, event.module,
                                     event.stack, event.phase},
                             .calls = event.is_unfinished ? 0 : 1,
                             .self_ns = duration_ns,
                             .total_ns = duration_ns},
                     .is_in_counted_work = is_in_counted_work});
    if (with_flops_ && event.inputs != kNoId) count_work(open_.back());
  }

  void count_work(OpenEvent& innermost) {
    const Event& event = *innermost.event;
    const auto [known, is_new] = flops_.try_emplace({event.name, event.inputs});
    if (is_new)
      known->second = count_flops(timeline_.names[event.name], timeline_.inputs[event.inputs]);
    const std::optional<double> flops = known->second;
    if (!flops) return;
    if (innermost.is_in_counted_work) {
      const auto same =
          std::ranges::find(open_, flops, [](const OpenEvent& outer) { return outer.own.flops; });
      if (same == open_.end()) return;
      same->own.flops.reset();
    }
    innermost.own.flops = flops;
    innermost.is_in_counted_work = true;
  }

  void add(const Allocation& allocation) {
    while (!open_.empty() && (open_.back().event->thread != allocation.thread ||
                              open_.back().event->end_ns < allocation.time_ns))
      close_innermost();
    if (open_.empty()) {
      count({.key = {.thread = allocation.thread},
             .calls = 1,
             .self_bytes = allocation.bytes,
             .total_bytes = allocation.bytes});
      return;
    }
    add_to(open_.back().own.self_bytes, allocation.bytes);
    add_to(open_.back().own.total_bytes, allocation.bytes);
  }

  void close_innermost() {
    OpenEvent& closing = open_.back();
    EventSums& own = closing.own;
    if (own.flops) own.flops_ns = own.total_ns;
    if (slowest_step_ != nullptr && closing.event->start_ns >= slowest_step_->start_ns &&
        closing.event->start_ns < slowest_step_->end_ns)
      own.slowest_ns = own.self_ns;
    if (const auto& child = closing.first_child; child && closing.children == 1) {
      add_own_part(own, *child);
      if (own.key.inputs == kNoId) own.key.inputs = child->key.inputs;
    } else if (child) {
      count(*child);
    }
    OpenEvent* parent = open_.size() > 1 ? &open_[open_.size() - 2] : nullptr;
    if (parent != nullptr) add_to(parent->own.total_bytes, own.total_bytes);
    if (parent != nullptr && parent->children++ == 0 && parent->event->name == own.key.name) {
      parent->first_child = own;
    } else {
      count(own);
    }
    open_.pop_back();
  }

  void count(const EventSums& own) {
    const auto [position, is_new] = positions_.try_emplace(own.key, sums_.size());
    EventSums& sums =
        is_new ? sums_.emplace_back(EventSums{.key = own.key}) : sums_[position->second];
    sums.calls += own.calls;
    add_to(sums.total_ns, own.total_ns);
    add_to(sums.total_bytes, own.total_bytes);
    add_own_part(sums, own);
  }

  const Timeline& timeline_;
  bool with_flops_;
  const Event* slowest_step_;
  std::vector<Allocation> allocations_;
  std::vector<OpenEvent> open_;
  std::vector<EventSums> sums_;
  std::unordered_map<EventKey, std::size_t, EventKeyHash> positions_;
  /// Caches the FLOP counts, by an operator's name and inputs.
  std::map<std::pair<NameId, NameId>, std::optional<double>> flops_;
};

}  // namespace

std::vector<EventSums> sum_events(const Timeline& timeline, bool with_flops,
                                  const Event* slowest_step) {
  return Summation(timeline, with_flops, slowest_step).run();
}

}  // namespace userbench
