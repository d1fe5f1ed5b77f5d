#include "library/profiler/recorder.hpp"

#include <atomic>
#include <mutex>
#include <stdexcept>

#include "library/profiler/allocation_watch.hpp"
#include "library/profiler/thread_log.hpp"

namespace userbench {
namespace {

class Recorder : public EventSource {
 public:
  Recorder(const RecordOptions& options, const ModelMap& model)
      : context_{options, model, {}, options.max_events} {}

  ~Recorder() override {
    Recorder::stop();
    for (const auto& log : logs_) log->release_memory();
  }

  void start(const std::vector<at::Tensor>& resident) override {
    {
      const std::scoped_lock lock(mutex);
      if (active != nullptr) throw std::logic_error("another profiler is recording");
      for (const auto& log : logs_) log->open();
      active = this;
      active_id.store(id_);
    }
    log_of_this_thread();  // made now, so that its cost is not charged to the first event
    const RecordOptions& options = context_.options;
    const bool needs_inputs = options.shapes || options.flops || context_.model.modules.size() > 0;
    callback_ = at::addGlobalCallback(
        at::RecordFunctionCallback(on_begin, on_end).needsInputs(needs_inputs));
    if (options.memory) watch_.emplace(on_allocation, resident);
  }

  void stop() override {
    watch_.reset();
    if (callback_) at::removeCallback(*std::exchange(callback_, std::nullopt));
    const std::scoped_lock lock(mutex);
    if (active != this) return;
    active = nullptr;
    active_id.store(0);
    for (const auto& log : logs_) log->close();
  }

  void drain(Timeline& timeline) override {
    timeline.events.reserve(timeline.events.size() + static_cast<std::size_t>(held_events()));
    context_.clock.calibrate();
    const std::scoped_lock lock(mutex);
    for (const auto& log : logs_) log->drain(timeline, context_.clock);
    // A log with no other owner belongs to a thread that has ended.
    std::erase_if(logs_, [&](const auto& log) {
      if (log.use_count() == 1) add_to(of_ended_threads_, log->findings());
      return log.use_count() == 1;
    });
  }

  void renew_cap() override { context_.room = context_.options.max_events; }

  [[nodiscard]] std::int64_t held_events() const override {
    return sum_of(&ThreadLog::held_events);
  }
  [[nodiscard]] std::int64_t held_bytes() const override { return sum_of(&ThreadLog::held_bytes); }

  [[nodiscard]] Findings findings() const override {
    const std::scoped_lock lock(mutex);
    Findings all = of_ended_threads_;
    for (const auto& log : logs_) add_to(all, log->findings());
    return all;
  }

 private:
  static void add_to(Findings& all, const Findings& more) {
    all = {all.has_module_scopes || more.has_module_scopes,
           all.has_guessed_modules || more.has_guessed_modules, all.locating_ns + more.locating_ns};
  }

  [[nodiscard]] std::int64_t sum_of(std::int64_t (ThreadLog::*figure)() const) const {
    const std::scoped_lock lock(mutex);
    std::int64_t sum = 0;
    for (const auto& log : logs_) sum += ((*log).*figure)();
    return sum;
  }

  static ThreadLog* log_of_this_thread() {
    return log_id == active_id.load(std::memory_order_relaxed) ? own_log : make_log();
  }

  /// The thread co-owns its log, as a callback may still be running when the recorder ends.
  [[gnu::noinline]] static ThreadLog* make_log() {
    struct Share {
      std::shared_ptr<ThreadLog> log;
      ~Share() { own_log = nullptr; }
    };
    thread_local Share share;
    const std::scoped_lock lock(mutex);
    if (active == nullptr) return nullptr;
    if (log_id == active->id_) return own_log;
    share.log = active->logs_.emplace_back(std::make_shared<ThreadLog>(active->context_));
    log_id = active->id_;
    return own_log = share.log.get();
  }

  static std::unique_ptr<at::ObserverContext> on_begin(const at::RecordFunction& call) {
    if (ThreadLog* log = log_of_this_thread()) log->begin(call);
    return nullptr;  // a context would be an allocation for each event
  }

  static void on_end(const at::RecordFunction& call, at::ObserverContext* /*context*/) {
    if (ThreadLog* log = log_of_this_thread()) log->end(call);
  }

  static void on_allocation(std::int64_t bytes, std::int64_t live_bytes) {
    if (ThreadLog* log = log_of_this_thread()) log->allocated(bytes, live_bytes);
  }

  // LibTorch's callbacks are plain functions, so they can reach a recorder only through these.
  static inline std::mutex mutex;
  static inline Recorder* active = nullptr;
  static inline std::atomic<std::uint64_t> active_id{0};
  static inline std::atomic<std::uint64_t> last_id{0};
  static inline thread_local std::uint64_t log_id = 0;
  static inline thread_local ThreadLog* own_log = nullptr;

  /// Identifies this recorder. Unlike an address, an id is never reused.
  std::uint64_t id_ = ++last_id;
  RecorderContext context_;
  std::vector<std::shared_ptr<ThreadLog>> logs_;
  Findings of_ended_threads_;
  std::optional<at::CallbackHandle> callback_;
  std::optional<AllocationWatch> watch_;
};

}  // namespace

std::unique_ptr<EventSource> make_recorder(const RecordOptions& options, const ModelMap& model) {
  return std::make_unique<Recorder>(options, model);
}

}  // namespace userbench
