#include "trace/events/timeline.hpp"

#include <unistd.h>

#include <algorithm>
#include <array>

#include "base/sequences.hpp"
#include "base/text.hpp"
#include "trace/events/launches.hpp"

namespace userbench {
namespace {

constexpr std::array<std::string_view, 7> kPhaseNames{"forward", "backward", "optimizer", "data",
                                                      "prefill", "decode",   "other"};

/// Maps each span's start to its end.
using Spans = std::map<std::int64_t, std::int64_t>;

bool covers(const Spans& spans, std::int64_t time_ns) {
  const auto later = spans.upper_bound(time_ns);
  return later != spans.begin() && time_ns < std::prev(later)->second;
}

}  // namespace

std::optional<int> step_named(std::string_view name) {
  if (!name.starts_with(kStepPrefix)) return std::nullopt;
  const std::optional<std::int64_t> index = parse_integer(name.substr(kStepPrefix.size()));
  return index ? std::optional(static_cast<int>(*index)) : std::nullopt;
}

std::string_view to_string(Phase phase) { return kPhaseNames.at(static_cast<std::size_t>(phase)); }

Phase parse_phase(std::string_view text) {
  const auto* found = std::ranges::find(kPhaseNames, text);
  return found == kPhaseNames.end() ? Phase::kForward
                                    : static_cast<Phase>(found - kPhaseNames.begin());
}

NameId Timeline::local_thread(int thread_id) {
  const std::string id = std::to_string(thread_id);
  const auto position =
      static_cast<NameId>(std::ranges::find(threads, id, &Thread::id) - threads.begin());
  if (position == threads.size())
    threads.push_back(
        {std::to_string(getpid()), id, thread_id == getpid() ? "main" : "thread " + id});
  return position;
}

void append_timeline(Timeline& timeline, Timeline later) {
  const auto intern_all = [](auto& table, const auto& more) {
    std::vector<NameId> ids;
    ids.reserve(more.size());
    for (NameId id = 0; id < more.size(); ++id) ids.push_back(table.intern(more[id]));
    return ids;
  };
  const std::vector<NameId> names = intern_all(timeline.names, later.names);
  const std::vector<NameId> inputs = intern_all(timeline.inputs, later.inputs);
  const std::vector<NameId> stacks = intern_all(timeline.stacks, later.stacks);
  const std::vector<NameId> threads = mapped(later.threads, [&](const Thread& thread) {
    const auto known = std::ranges::find_if(timeline.threads, [&](const Thread& other) {
      return other.id == thread.id && other.is_device == thread.is_device;
    });
    const auto position = static_cast<NameId>(known - timeline.threads.begin());
    if (position == timeline.threads.size()) timeline.threads.push_back(thread);
    return position;
  });
  for (Event& event : later.events) {
    event.name = names[event.name];
    event.thread = threads[event.thread];
    if (event.inputs != kNoId) event.inputs = inputs[event.inputs];
    if (event.stack != kNoId) event.stack = stacks[event.stack];
  }
  for (Allocation& allocation : later.allocations) allocation.thread = threads[allocation.thread];
  for (Arrow& arrow : later.arrows)
    arrow = {arrow.from_ns, arrow.to_ns, threads[arrow.from_thread], threads[arrow.to_thread]};
  timeline.modules = std::move(later.modules);
  timeline.events += std::move(later.events);
  timeline.allocations += std::move(later.allocations);
  timeline.arrows += std::move(later.arrows);
}

std::vector<int> steps_of(const Timeline& timeline) {
  std::set<int> steps;
  for (const Event& event : timeline.events)
    if (const std::optional<int> step = step_named(timeline.names[event.name])) steps.insert(*step);
  return {steps.begin(), steps.end()};
}

void keep_steps(Timeline& timeline, const std::vector<int>& steps) {
  std::map<std::string, Spans> spans_by_process;
  Spans all_spans;
  for (const Event& event : timeline.events) {
    const std::optional<int> step = step_named(timeline.names[event.name]);
    const Thread& thread = timeline.threads[event.thread];
    if (!step || thread.is_device) continue;
    Spans& own = spans_by_process[thread.process];
    if (!std::ranges::binary_search(steps, *step)) continue;
    own[event.start_ns] = all_spans[event.start_ns] = event.end_ns;
  }
  // A device or helper process has no steps of its own, so it follows those of all processes.
  std::vector<const Spans*> spans;
  spans.reserve(timeline.threads.size());
  for (const Thread& thread : timeline.threads) {
    const auto own = spans_by_process.find(thread.process);
    spans.push_back(own == spans_by_process.end() ? &all_spans : &own->second);
  }
  const Launches launches(timeline);
  std::vector<Event> kept;
  std::ranges::copy_if(timeline.events, std::back_inserter(kept), [&](const Event& event) {
    const DeviceLaunch* launch = launches.of(event);
    const Event& cause = launch == nullptr ? event : *launch->call;
    return covers(*spans[cause.thread], cause.start_ns);
  });
  timeline.events = std::move(kept);
  std::erase_if(timeline.allocations, [&](const Allocation& allocation) {
    return !covers(*spans[allocation.thread], allocation.time_ns);
  });
}

}  // namespace userbench
