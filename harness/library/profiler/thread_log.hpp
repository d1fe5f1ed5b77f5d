#pragma once

#include <ATen/record_function.h>

#include <array>
#include <atomic>
#include <cstdint>
#include <cstring>
#include <mutex>
#include <vector>

#include "library/profiler/event_source.hpp"
#include "library/profiler/model_map.hpp"
#include "library/profiler/module_finder.hpp"
#include "os/files/mapped_log.hpp"
#include "os/process/spin_lock.hpp"
#include "os/time/ticks.hpp"
#include "trace/profile/record_options.hpp"
#include "userbench/module_scope.hpp"

namespace userbench {

/// What a recorder's threads have in common.
struct RecorderContext {
  RecordOptions options;
  const ModelMap& model;
  TickClock clock;
  /// How many more events may be kept. Threads take from this allowance a few at a time.
  std::atomic<std::int64_t> room;
};

/// The events of one thread. Recording one builds no string, and allocates only for a new name.
class ThreadLog {
 public:
  /// Makes the calling thread's log. It uses `context` only while the log is open.
  explicit ThreadLog(RecorderContext& context);

  // Only the log's thread calls begin(), end() and allocated(). Any thread may call the rest.

  void begin(const at::RecordFunction& call) {
    const std::scoped_lock lock(lock_);
    if (!is_open_) return;
    const at::RecordScope kind = call.scope();
    if (kind == ModuleScope::kKind) {
      enter_module(call);
      return;
    }
    const bool is_label = kind == at::RecordScope::USER_SCOPE;
    const bool is_operator = !is_label && kind != at::RecordScope::TORCHSCRIPT_FUNCTION;
    const OpenCall outer = open_.back();
    OpenCall& own =
        open_.emplace_back(&call, nullptr, outer.module, outer.is_in_operator || is_operator);
    if (!take_room()) return;
    Event& event =
        events_.add({.sequence = call.seqNr(),
                     .name = name_id(call.name()),
                     .module = outer.module,
                     .category = is_label ? Category::kAnnotation : Category::kOperator});
    own.event = &event;
    if (call.needsInputs() || context_.options.stack_depth > 0)
      describe(call, own, is_operator && !outer.is_in_operator);
    event.start_ns = context_.clock.now();
  }

  void end(const at::RecordFunction& call) {
    const std::scoped_lock lock(lock_);
    if (!is_open_) return;
    auto own = open_.end() - 1;
    for (; own->call != &call; --own)
      if (own == open_.begin()) return;
    if (own->event != nullptr) own->event->end_ns = context_.clock.now();
    open_.erase(own);
  }

  void allocated(std::int64_t bytes, std::int64_t live_bytes);

  void open();
  /// A call that has not ended on this thread by now is counted as dropped.
  void close();
  /// Moves the events to `timeline`. For a call that is still running, it moves the part so far.
  void drain(Timeline& timeline, const TickClock& clock);
  void release_memory();

  [[nodiscard]] std::int64_t held_events() const;
  [[nodiscard]] std::int64_t held_bytes() const;
  [[nodiscard]] EventSource::Findings findings() const;

 private:
  struct OpenCall {
    const at::RecordFunction* call = nullptr;
    /// The event is null for a module's scope, and once `max_events` is reached.
    Event* event = nullptr;
    NameId module = kNoId;
    bool is_in_operator = false;
  };
  struct RecentName {
    const char* text = nullptr;
    NameId id = 0;
  };

  static constexpr unsigned kRecentNameBits = 10;

  /// An operator's name keeps its address, which makes a quick key. A label's address may be
  /// reused for another, so the text is compared too.
  NameId name_id(const char* name) {
    constexpr std::uintptr_t kGoldenRatio = 0x9e3779b97f4a7c15;
    RecentName& recent = recent_names_[(reinterpret_cast<std::uintptr_t>(name) * kGoldenRatio) >>
                                       (64 - kRecentNameBits)];
    if (recent.text == nullptr || std::strcmp(recent.text, name) != 0) {
      recent.id = names_.intern(name);
      recent.text = names_[recent.id].c_str();
    }
    return recent.id;
  }

  bool take_room() {
    if (room_ == 0 && !refill_room()) [[unlikely]]
      return false;
    --room_;
    return true;
  }

  bool refill_room();
  void enter_module(const at::RecordFunction& call);
  void describe(const at::RecordFunction& call, OpenCall& own, bool is_outermost);
  void locate(const at::RecordFunction& call, Event& event);
  void attribute_by_weight(const at::RecordFunction& call, Event& event) const;

  mutable SpinLock lock_;
  bool is_open_ = true;
  std::int64_t room_ = 0;
  RecorderContext& context_;
  /// The stack of open calls. Its first entry is a sentinel that stands for no call.
  std::vector<OpenCall> open_{1};
  /// The events' times are in ticks, and their ids index the tables below.
  MappedLog<Event> events_;
  MappedLog<Allocation> allocations_;
  std::array<RecentName, std::size_t{1} << kRecentNameBits> recent_names_{};
  NameTable names_;
  NameTable packed_inputs_;
  /// Each stack is a 'T' followed by text, or an 'N' followed by an unresolved native stack.
  NameTable stacks_;
  ScriptModuleFinder finder_;
  std::int64_t dropped_ = 0;
  EventSource::Findings findings_;
  int thread_id_;
};

}  // namespace userbench
