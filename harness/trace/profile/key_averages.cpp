#include "trace/profile/key_averages.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/sequences.hpp"
#include "base/units.hpp"
#include "trace/events/nesting.hpp"
#include "trace/profile/device_steps.hpp"
#include "trace/profile/device_sums.hpp"
#include "trace/profile/flops.hpp"

namespace userbench {
namespace {

double as_us(std::int64_t ns) { return static_cast<double>(ns) / 1e3; }

std::optional<std::string> path_of(const Timeline& timeline, NameId module) {
  return module == kNoId ? std::nullopt : std::optional(timeline.modules[module].path);
}

std::vector<RowThread> row_threads(const std::vector<Thread>& threads) {
  std::set<std::string> processes;
  for (const Thread& thread : threads)
    if (!thread.is_device) processes.insert(thread.process);
  std::vector<RowThread> rows;
  rows.reserve(threads.size());
  for (const Thread& thread : threads) {
    std::string label = thread.name;
    if (label.find(thread.id) == std::string::npos)
      label = label.empty() ? thread.id : fmt::format("{} ({})", label, thread.id);
    rows.push_back(
        {thread.id, processes.size() > 1 ? fmt::format("{} of {}", label, thread.process) : label});
  }
  return rows;
}

ProfileRow row_of(const EventSums& sums, const Timeline& timeline, const Grouping& grouping) {
  const EventKey& key = sums.key;
  ProfileRow row{.name = key.name == kNoId ? "[memory]" : timeline.names[key.name],
                 .calls = sums.calls,
                 .self_us = as_us(sums.self_ns),
                 .total_us = as_us(sums.total_ns),
                 .phase = key.phase,
                 .module = path_of(timeline, key.module),
                 .self_bytes = sums.self_bytes,
                 .total_bytes = sums.total_bytes,
                 .slowest_us = as_us(sums.slowest_ns)};
  if (step_named(row.name)) row.name = kAnyStep;
  if (key.launcher != kNoId) row.launcher = timeline.names[key.launcher];
  if (grouping.shapes)
    row.shapes = key.inputs == kNoId ? "[]" : shapes_of(timeline.inputs[key.inputs]);
  if (grouping.shapes && key.inputs != kNoId) row.dtypes = dtypes_of(timeline.inputs[key.inputs]);
  if (grouping.stacks) row.stack = key.stack == kNoId ? "" : timeline.stacks[key.stack];
  if (!sums.flops) return row;
  row.work = {*sums.flops, as_us(sums.flops_ns)};
  if (const auto bytes =
          key.inputs == kNoId ? std::nullopt : float32_bytes(timeline.inputs[key.inputs]))
    row.work->input_bytes = *bytes * static_cast<double>(sums.calls);
  return row;
}

MemoryPeak peak_of(const Timeline& timeline) {
  if (timeline.allocations.empty()) return {};
  const Allocation& peak =
      *std::ranges::max_element(timeline.allocations, {}, &Allocation::live_bytes);
  const auto outermost = std::ranges::find_if(timeline.events, [&](const Event& event) {
    return event.thread == peak.thread && event.start_ns <= peak.time_ns &&
           peak.time_ns <= event.end_ns && event.category == Category::kOperator &&
           timeline.names[event.name].find("::") != std::string::npos;
  });
  if (outermost == timeline.events.end()) return {peak.live_bytes};
  return {peak.live_bytes, timeline.names[outermost->name], path_of(timeline, outermost->module)};
}

/// Returns the largest rise of live memory within one stretch of the forward phase.
std::int64_t activation_bytes(const Timeline& timeline) {
  // This maps the start of each step and of each other phase to when the forward phase goes on.
  std::map<std::int64_t, std::int64_t> other_phases;
  const auto goes_forward = [](const Event& event) {
    return event.phase == Phase::kForward || event.phase == Phase::kOther;
  };
  visit_nested(timeline.events, [&](const Event& event, const Event* parent) {
    const bool leaves_forward =
        !goes_forward(event) && (parent == nullptr || goes_forward(*parent));
    if (leaves_forward || parent == nullptr)
      other_phases[event.start_ns] = leaves_forward ? event.end_ns : event.start_ns;
  });
  std::vector<Allocation> allocations = timeline.allocations;
  std::ranges::stable_sort(allocations, {}, &Allocation::time_ns);
  std::int64_t held = 0;
  std::int64_t most = 0;
  std::int64_t resumes_ns = std::numeric_limits<std::int64_t>::min();
  auto next = other_phases.begin();
  for (const Allocation& allocation : allocations) {
    for (; next != other_phases.end() && next->first <= allocation.time_ns; ++next) {
      resumes_ns = std::max(resumes_ns, next->second);
      held = 0;
    }
    if (allocation.time_ns < resumes_ns) continue;
    held = std::max<std::int64_t>(0, held + allocation.bytes);
    most = std::max(most, held);
  }
  return most;
}

/// An operator shows the number of the next node, so that rises only when a node has been made.
std::int64_t count_unused_nodes(const Timeline& timeline) {
  std::int64_t nodes = 0;
  const Event* last = nullptr;
  for (const Event& event : timeline.events) {
    if (event.phase == Phase::kBackward) return 0;
    if (event.sequence < 0) continue;
    if (last != nullptr && last->thread == event.thread && event.sequence > last->sequence) ++nodes;
    last = &event;
  }
  return nodes;
}

/// Returns the span of each step in order, or none if several processes have the same step.
std::vector<const Event*> step_spans(const Timeline& timeline) {
  std::vector<std::optional<int>> indexes;
  indexes.reserve(timeline.names.size());
  for (NameId name = 0; name < timeline.names.size(); ++name)
    indexes.push_back(step_named(timeline.names[name]));
  std::map<int, const Event*> spans;
  for (const Event& event : timeline.events) {
    const std::optional<int> index = indexes[event.name];
    if (index && !timeline.threads[event.thread].is_device && !spans.emplace(*index, &event).second)
      return {};
  }
  return mapped(spans, [](const auto& span) { return span.second; });
}

/// A GPU's backward pass has a thread of its own, and the thread that began it waits meanwhile.
std::map<std::string, double> time_by_phase(const std::vector<ProfileRow>& rows) {
  std::map<std::optional<RowThread>, std::map<Phase, double>> threads;
  std::set<std::optional<RowThread>> working;
  for (const ProfileRow& row : rows) {
    if (!waits_for_device(row.name))
      threads[row.thread][row.phase.value_or(Phase{})] += row.self_us;
    if (row.name == kAnyStep || row.name.find("::") != std::string::npos)
      working.insert(row.thread);
  }
  // With stacks, a trace also has the frames in which Python's other threads sleep.
  if (!working.empty())
    std::erase_if(threads, [&](const auto& own) { return !working.contains(own.first); });
  std::map<Phase, double> phases;
  double aside_us = 0;
  for (const auto& [thread, own] : threads) {
    if (threads.size() > 1 && own.size() == 1 && own.contains(Phase::kBackward)) {
      aside_us += own.at(Phase::kBackward);
    } else {
      for (const auto& [phase, us] : own) phases[phase] += us;
    }
  }
  if (aside_us > 0) {
    const double unlabelled_us = std::max(0.0, aside_us - phases[Phase::kBackward]);
    phases[Phase::kBackward] += unlabelled_us;
    phases[Phase::kForward] = std::max(0.0, phases[Phase::kForward] - unlabelled_us);
  }
  std::map<std::string, double> named;
  for (const auto& [phase, us] : phases) named[std::string(to_string(phase))] = us;
  return named;
}

}  // namespace

Profile summarize_steps(const Timeline& timeline, const RecordOptions& options) {
  const Grouping recorded{.shapes = options.shapes,
                          .modules = true,
                          .stacks = options.stack_depth > 0,
                          .threads = true};
  Profile profile = key_averages(timeline, {recorded, options.flops, options.memory});
  if (!options.memory) return profile;
  profile.memory = {.activations = activation_bytes(timeline)};
  std::int64_t& allocated = profile.allocated_bytes.emplace(0);
  for (const Allocation& each : timeline.allocations)
    allocated += std::max<std::int64_t>(0, each.bytes);
  return profile;
}

Profile key_averages(const Timeline& timeline, const Wanted& wanted) {
  Profile profile{.modules = timeline.modules,
                  .fused = timeline.fused,
                  .has_flops = wanted.flops,
                  .peak = wanted.memory ? std::optional(peak_of(timeline)) : std::nullopt,
                  .unused_nodes = count_unused_nodes(timeline),
                  .events = std::ssize(timeline.events),
                  .dropped_events = timeline.dropped_events};
  const std::vector<RowThread> threads = row_threads(timeline.threads);
  std::set<int> steps;
  // The time of a launch says nothing of the rate at which a GPU computes.
  const bool has_device = has_device_work(timeline);
  const std::vector<const Event*> spans = step_spans(timeline);
  const auto length_us = [](const Event* span) { return as_us(span->end_ns - span->start_ns); };
  profile.steps_us = mapped(spans, length_us);
  std::vector<EventSums> all =
      sum_events(timeline, wanted.flops && !has_device,
                 spans.empty() ? nullptr : std::ranges::max(spans, {}, length_us));
  if (has_device) {
    const Launches launches(timeline);
    all += sum_device_work(timeline, launches, wanted.flops);
    profile.device_steps = follow_device(timeline, launches);
  }
  if (timeline.earlier_launches > 0) {
    profile.notes.push_back(
        fmt::format("Left out: {} on the GPU that the host had launched before the trace began.",
                    format_count(static_cast<std::size_t>(timeline.earlier_launches), "event")));
  }
  for (const EventSums& sums : all) {
    const bool is_device = timeline.threads[sums.key.thread].is_device;
    ProfileRow row = row_of(sums, timeline, wanted.grouping);
    row.thread = threads[sums.key.thread];
    if (row.name == kAnyStep && !is_device) {
      if (const std::optional<int> step = step_named(timeline.names[sums.key.name]))
        steps.insert(*step);
    }
    (is_device ? profile.device_rows : profile.rows).push_back(std::move(row));
  }
  profile.steps.assign(steps.begin(), steps.end());
  profile.phases_us = time_by_phase(profile.rows);
  profile.rows = regroup(profile.rows, wanted.grouping);
  profile.device_rows = regroup(profile.device_rows, wanted.grouping);
  for (std::vector<ProfileRow>* rows : {&profile.rows, &profile.device_rows})
    std::ranges::stable_sort(*rows, std::greater{}, &ProfileRow::self_us);
  return profile;
}

}  // namespace userbench
