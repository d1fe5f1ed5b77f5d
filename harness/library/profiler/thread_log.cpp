#include "library/profiler/thread_log.hpp"

#include <algorithm>
#include <ranges>

#include "library/profiler/native_stack.hpp"
#include "library/profiler/packed_inputs.hpp"
#include "os/process/process.hpp"

namespace userbench {
namespace {

/// The TorchScript interpreter passes its whole stack, of which the last entries are the call's.
c10::ArrayRef<const c10::IValue> arguments_of(const at::RecordFunction& call) {
  const c10::ArrayRef<const c10::IValue> stack = call.inputs();
  return stack.slice(stack.size() - std::min(stack.size(), call.num_inputs()));
}

/// The timeline's id for each of a table's entries.
template <class Intern>
std::vector<NameId> translate(const NameTable& table, const Intern& intern) {
  std::vector<NameId> ids;
  ids.reserve(table.size());
  for (NameId id = 0; id < table.size(); ++id) ids.push_back(intern(table[id]));
  return ids;
}

/// Searches from the last input, since the lite interpreter shows its whole stack as the inputs.
NameId weight_owner(const ModelMap& model, c10::ArrayRef<const c10::IValue> inputs) {
  for (const c10::IValue& input : inputs | std::views::reverse) {
    const NameId owner = input.isTensor() ? model.owner_of(input.toTensor()) : kNoId;
    if (owner != kNoId) return owner;
  }
  return kNoId;
}

}  // namespace

ThreadLog::ThreadLog(RecorderContext& context)
    : context_(context), finder_(context.model.modules), thread_id_(this_thread_id()) {}

bool ThreadLog::refill_room() {
  constexpr std::int64_t kAtOnce = 64;
  room_ = std::clamp<std::int64_t>(context_.room.fetch_sub(kAtOnce, std::memory_order_relaxed), 0,
                                   kAtOnce);
  if (room_ == 0) ++dropped_;
  return room_ > 0;
}

void ThreadLog::enter_module(const at::RecordFunction& call) {
  OpenCall scope{&call, nullptr, context_.model.owner_at(call.debugHandle()),
                 open_.back().is_in_operator};
  findings_.has_module_scopes = findings_.has_module_scopes || scope.module != kNoId;
  if (scope.module == kNoId) scope.module = open_.back().module;
  open_.push_back(scope);
}

void ThreadLog::describe(const at::RecordFunction& call, OpenCall& own, bool is_outermost) {
  const RecordOptions& options = context_.options;
  // A convolution's values are always kept, so that its FLOPs can be counted from the trace.
  if ((options.shapes || options.flops) && call.scope() != at::RecordScope::LITE_INTERPRETER)
    own.event->inputs = packed_inputs_.intern(pack_inputs(
        arguments_of(call),
        options.flops || names_[own.event->name].find("convolution") != std::string::npos));
  // Nested calls inherit their operator's module, and backward calls their forward operator's.
  if (!is_outermost || names_[own.event->name].starts_with("autograd::")) return;
  if (!context_.model.is_scripted && call.needsInputs()) attribute_by_weight(call, *own.event);
  if (context_.model.is_scripted || options.stack_depth > 0) locate(call, *own.event);
  own.module = own.event->module;
}

void ThreadLog::attribute_by_weight(const at::RecordFunction& call, Event& event) const {
  const ModelMap& model = context_.model;
  const NameId owner = weight_owner(model, call.inputs());
  if (owner == kNoId || !model.modules.is_within(owner, event.module)) return;
  const c10::IValue& first = *call.inputs().data();
  const bool updates_parameter = names_[event.name].ends_with('_') && first.isTensor() &&
                                 model.owner_of(first.toTensor()) != kNoId &&
                                 first.toTensor().is_floating_point();
  if (updates_parameter && event.module == kNoId) event.phase = Phase::kOptimizer;
  event.module = owner;
}

void ThreadLog::locate(const at::RecordFunction& call, Event& event) {
  const std::int64_t start_ns = monotonic_ns();
  const ModelMap& model = context_.model;
  const int depth = context_.options.stack_depth;
  const bool is_lite = call.scope() == at::RecordScope::LITE_INTERPRETER && model.frames_of_handle;
  const ScriptFrames frames =
      is_lite ? model.frames_of_handle(call.debugHandle()) : current_script_frames(depth > 0);
  if (model.is_scripted) event.module = finder_.find(frames, weight_owner(model, call.inputs()));
  if (depth > 0)
    event.stack = stacks_.intern(frames.empty() ? 'N' + capture_native_stack()
                                                : 'T' + script_stack(frames, depth));
  findings_.has_guessed_modules = finder_.has_guessed();
  findings_.locating_ns += monotonic_ns() - start_ns;
}

void ThreadLog::allocated(std::int64_t bytes, std::int64_t live_bytes) {
  const std::scoped_lock lock(lock_);
  if (is_open_ && take_room()) allocations_.add({context_.clock.now(), bytes, live_bytes});
}

void ThreadLog::open() {
  const std::scoped_lock lock(lock_);
  is_open_ = true;
}

void ThreadLog::close() {
  const std::scoped_lock lock(lock_);
  is_open_ = false;
  open_.resize(1);
}

void ThreadLog::drain(Timeline& timeline, const TickClock& clock) {
  const std::scoped_lock lock(lock_);
  std::vector<std::pair<OpenCall*, Event>> running;
  const std::int64_t now = clock.now();
  for (OpenCall& call : open_) {
    if (call.event == nullptr) continue;
    running.emplace_back(&call, *call.event).second.start_ns = now;
    call.event->end_ns = now;
    call.event->is_unfinished = true;
  }

  const NameId thread = timeline.local_thread(thread_id_);
  const auto names =
      translate(names_, [&](const std::string& name) { return timeline.names.intern(name); });
  const auto inputs = translate(packed_inputs_, [&](const std::string& bytes) {
    return timeline.inputs.intern(unpack_inputs(bytes));
  });
  const auto stacks = translate(stacks_, [&](std::string_view stack) {
    const std::string frames =
        stack.front() == 'T' ? std::string(stack.substr(1))
                             : resolve_native_stack(stack.substr(1), context_.options.stack_depth);
    return frames.empty() ? kNoId : timeline.stacks.intern(frames);
  });
  for (std::size_t i = 0; i < events_.size(); ++i) {
    Event event = events_[i];
    if (event.end_ns < event.start_ns) {
      ++dropped_;
      continue;
    }
    event.start_ns = clock.to_ns(event.start_ns);
    event.end_ns = clock.to_ns(event.end_ns);
    event.thread = thread;
    event.name = names[event.name];
    if (event.inputs != kNoId) event.inputs = inputs[event.inputs];
    if (event.stack != kNoId) event.stack = stacks[event.stack];
    timeline.events.push_back(event);
  }
  for (std::size_t i = 0; i < allocations_.size(); ++i) {
    const Allocation& allocation = allocations_[i];
    timeline.allocations.push_back(
        {clock.to_ns(allocation.time_ns), allocation.bytes, allocation.live_bytes, thread});
  }
  timeline.dropped_events += std::exchange(dropped_, 0);

  // Each step has a name of its own, so the name table is reset or it would grow without end.
  const NameTable old_names = std::exchange(names_, {});
  recent_names_ = {};
  events_.clear();
  allocations_.clear();
  for (auto& [call, rest] : running) {
    rest.name = names_.intern(old_names[rest.name]);
    call->event = &events_.add(rest);
  }
}

void ThreadLog::release_memory() {
  const std::scoped_lock lock(lock_);
  events_.release();
  allocations_.release();
}

std::int64_t ThreadLog::held_events() const {
  const std::scoped_lock lock(lock_);
  return static_cast<std::int64_t>(events_.size() + allocations_.size());
}

std::int64_t ThreadLog::held_bytes() const {
  const std::scoped_lock lock(lock_);
  return static_cast<std::int64_t>(events_.resident_bytes() + allocations_.resident_bytes());
}

EventSource::Findings ThreadLog::findings() const {
  const std::scoped_lock lock(lock_);
  return findings_;
}

}  // namespace userbench
