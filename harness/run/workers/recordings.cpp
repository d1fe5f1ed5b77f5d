#include "run/workers/recordings.hpp"

#include "base/errors.hpp"
#include "base/sequences.hpp"
#include "base/text.hpp"
#include "trace/chrome/reader.hpp"
#include "trace/chrome/writer.hpp"
#include "trace/events/attribution.hpp"
#include "trace/events/nesting.hpp"
#include "trace/profile/key_averages.hpp"

namespace userbench {
namespace {

/// Returns ids[N] for each name that is `prefix` and a number N, and kNoId for every other name.
std::vector<NameId> ids_by_label(const NameTable& names, std::string_view prefix,
                                 const std::vector<NameId>& ids) {
  std::vector<NameId> by_name(names.size(), kNoId);
  for (NameId name = 0; name < names.size(); ++name) {
    if (!names[name].starts_with(prefix)) continue;
    const std::int64_t number = parse_integer(names[name].substr(prefix.size())).value_or(-1);
    if (number >= 0 && number < std::ssize(ids))
      by_name[name] = ids[static_cast<std::size_t>(number)];
  }
  return by_name;
}

/// A call stays as an event, so that the time of its Python code counts as the module's.
void resolve_modules(Timeline& timeline, const Recording& recording) {
  const std::vector<NameId> modules = ids_by_label(
      timeline.names, "userbench.module#", mapped(recording.modules, [&](const auto& module) {
        return timeline.modules.add(module.first, module.second);
      }));
  const std::vector<NameId> calls = mapped(timeline.modules, [&](const ModuleInfo& module) {
    return timeline.names.intern(module.type + ".forward");
  });
  for (Event& event : timeline.events) {
    event.module = modules[event.name];
    if (event.module != kNoId) event.name = calls[event.module];
  }
}

/// What runs inside an operator gets no stack here. It inherits one, in backward from forward.
void resolve_stacks(Timeline& timeline, const Recording& recording) {
  const std::vector<NameId> stacks = ids_by_label(
      timeline.names, "userbench.stack#", mapped(recording.stacks, [&](const auto& frames) {
        return timeline.stacks.intern(join(frames, "\n"));
      }));
  const Event* label = nullptr;
  const Event* outermost = nullptr;
  for (Event& event : timeline.events) {
    if (stacks[event.name] != kNoId) label = &event;
    if (outermost != nullptr && contains(*outermost, event)) continue;
    if (event.category == Category::kOperator) outermost = &event;
    if (label != nullptr && label->thread == event.thread) event.stack = stacks[label->name];
  }
  std::erase_if(timeline.events, [&](const Event& event) { return stacks[event.name] != kNoId; });
}

/// The user's own labels may be made of anything, and go on to the summary and the dashboard.
void hide_in_labels(Timeline& timeline, const Secrets& secrets) {
  std::vector<NameId> hidden(timeline.names.size(), kNoId);
  for (Event& event : timeline.events) {
    if (event.category == Category::kOperator || event.module != kNoId) continue;
    NameId& name = hidden[event.name];
    if (name == kNoId) name = timeline.names.intern(secrets.hide(timeline.names[event.name]));
    event.name = name;
  }
}

/// A profiler has its own origin of time, and counts only the memory that it saw being allocated.
void align(Timeline& timeline, const Recording& recording) {
  const auto step = std::ranges::find_if(timeline.events, [&](const Event& event) {
    return step_named(timeline.names[event.name]).has_value();
  });
  const std::int64_t shift_ns =
      step == timeline.events.end() ? 0 : recording.start_ns - step->start_ns;
  for (Event& event : timeline.events) {
    event.start_ns += shift_ns;
    event.end_ns += shift_ns;
  }
  std::ranges::stable_sort(timeline.allocations, {}, &Allocation::time_ns);
  for (std::int64_t live = recording.resident_bytes; Allocation& each : timeline.allocations) {
    each.time_ns += shift_ns;
    each.live_bytes = live += each.bytes;
  }
}

/// A sample in the phase `other` stands for all of that phase since the sample before it.
void add_outside_time(Profile& profile, const Timeline& timeline, const Recording& recording) {
  std::vector<const Event*> inside;
  visit_nested(timeline.events, [&](const Event& event, const Event* parent) {
    if (parent != nullptr && parent->phase == Phase::kOther && event.phase != Phase::kOther)
      inside.push_back(&event);
  });
  auto next = inside.begin();
  std::int64_t since_ns = recording.start_ns;
  for (const auto& [time_ns, frame] : recording.samples) {
    for (; next != inside.end() && (*next)->start_ns <= time_ns; ++next)
      since_ns = std::max(since_ns, (*next)->end_ns);
    if (time_ns <= since_ns) continue;
    profile.outside_us[frame] += static_cast<double>(time_ns - since_ns) / 1e3;
    since_ns = time_ns;
  }
}

}  // namespace

void Recordings::add(const Recording& recording) {
  Timeline timeline =
      read_chrome_trace(recording.file, {.inputs = options_.shapes || options_.flops}).timeline;
  sort_by_nesting(timeline.events);
  resolve_modules(timeline, recording);
  resolve_stacks(timeline, recording);
  hide_in_labels(timeline, secrets_);
  if (recording.start_ns != 0) align(timeline, recording);
  attribute(timeline);
  add_outside_time(summed_, timeline, recording);
  sum_and_keep(std::move(timeline));
}

void Recordings::add(OnnxRecording recording) {
  Timeline timeline = read_onnx_recording(std::move(recording), options_.shapes);
  if (timeline.modules.size() == 0) module_note_ = kOnnxHidesModules;
  sum_and_keep(std::move(timeline));
}

void Recordings::sum_and_keep(Timeline timeline) {
  extend(summed_, summarize_steps(timeline, options_));
  if (!options_.trace) return;
  if (std::ssize(kept_.events) + std::ssize(timeline.events) <= options_.max_events) {
    append_timeline(kept_, std::move(timeline));
  } else {
    kept_.dropped_events += std::ssize(timeline.events);
  }
}

void Recordings::complete(Profile& profile, const std::string& trace) {
  if (summed_.memory && profile.memory) profile.memory->activations = summed_.memory->activations;
  if (profile.module_note.empty()) profile.module_note = module_note_;
  if (profile.steps.empty()) profile.steps = summed_.steps;
  const auto computed = [](Profile& whole) {
    return std::tie(whole.rows, whole.device_rows, whole.device_steps, whole.modules, whole.fused,
                    whole.events, whole.has_flops, whole.peak, whole.phases_us,
                    whole.allocated_bytes, whole.unused_nodes, whole.steps_us, whole.outside_us);
  };
  computed(profile) = computed(summed_);
  if (trace.empty()) return;
  if (kept_.dropped_events > 0) {
    profile.notes.push_back(fmt::format(
        "The trace lacks steps with {} events, which this table has; --max-events sets the cap.",
        kept_.dropped_events));
  }
  try {
    sort_by_nesting(kept_.events);
    write_chrome_trace(kept_, trace);
  } catch (const InputError& error) {
    profile.trace_error = error.what();
  }
}

}  // namespace userbench
