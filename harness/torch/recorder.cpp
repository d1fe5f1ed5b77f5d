#include "torch/recorder.hpp"

#include <ATen/ops/alias.h>
#include <ATen/ops/empty.h>
#include <ATen/record_function.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <limits>
#include <stdexcept>

namespace userbench {
namespace {

// LibTorch's callbacks are plain functions, so they can reach the recorder only through a global.
std::atomic<Recorder*> active_recorder{nullptr};
std::atomic<std::uint64_t> recorders_made{0};

/// Each input's rank and then its sizes; anything but a tensor has rank 0.
std::span<const std::int64_t> pack_shapes(c10::ArrayRef<const c10::IValue> inputs) {
  thread_local std::vector<std::int64_t> packed;
  packed.clear();
  for (const c10::IValue& input : inputs) {
    const bool has_sizes =
        input.isTensor() && input.toTensor().defined() && !input.toTensor().is_nested();
    const c10::IntArrayRef sizes = has_sizes ? input.toTensor().sizes() : c10::IntArrayRef();
    packed.push_back(std::ssize(sizes));
    packed.insert(packed.end(), sizes.begin(), sizes.end());
  }
  return packed;
}

}  // namespace

struct Recorder::Callbacks {
  static std::unique_ptr<at::ObserverContext> begin(const at::RecordFunction& scope) {
    if (Recorder* recorder = active_recorder.load(std::memory_order_acquire)) {
      const bool is_label = scope.scope() == at::RecordScope::USER_SCOPE;
      ThreadLog& log = recorder->log_of_this_thread();
      const auto shapes = scope.needsInputs()
                              ? std::optional(log.shapes_id(pack_shapes(scope.inputs())))
                              : std::nullopt;
      log.begin(&scope, scope.name(), is_label ? Category::kAnnotation : Category::kOperator,
                shapes, recorder->clock_);
    }
    return nullptr;  // a context would be an allocation for each event
  }

  static void end(const at::RecordFunction& scope, at::ObserverContext* /*context*/) {
    if (Recorder* recorder = active_recorder.load(std::memory_order_acquire)) {
      const std::int64_t ticks = recorder->clock_.now();
      recorder->log_of_this_thread().end(&scope, ticks);
    }
  }
};

Recorder::Recording::Recording(Recorder& recorder, bool shapes) {
  Recorder* none = nullptr;
  if (!active_recorder.compare_exchange_strong(none, &recorder))
    throw std::logic_error("another recording is in progress");
  recorder.log_of_this_thread();  // so that making it is not charged to the first event
  callback_ = at::addGlobalCallback(
      at::RecordFunctionCallback(Callbacks::begin, Callbacks::end).needsInputs(shapes));
}

Recorder::Recording::~Recording() {
  at::removeCallback(callback_);
  active_recorder.store(nullptr);
}

Recorder::Recorder() : id_(++recorders_made) {}

ThreadLog& Recorder::log_of_this_thread() {
  thread_local std::uint64_t owner = 0;
  thread_local ThreadLog* log = nullptr;
  if (owner != id_) [[unlikely]] {
    const std::scoped_lock lock(logs_mutex_);
    log = logs_.emplace_back(std::make_unique<ThreadLog>()).get();
    owner = id_;
  }
  return *log;
}

Timeline Recorder::timeline() {
  clock_.calibrate();
  Timeline timeline{.process = getpid(), .process_name = program_invocation_short_name};
  for (const auto& log : logs_) log->append_to(timeline, clock_);
  return timeline;
}

std::int64_t Recorder::bytes() const {
  std::int64_t total = 0;
  for (const auto& log : logs_) total += log->bytes();
  return total;
}

double calibrate_event_cost_ns(bool shapes) {
  constexpr int kRounds = 8;
  constexpr int kCalls = 2000;
  // A real operator, as the dispatcher takes a slower path while a callback is installed.
  const at::Tensor tensor = at::empty({1});
  const auto time_calls = [&] {
    const std::int64_t start = monotonic_ns();
    for (int call = 0; call < kCalls; ++call) at::alias(tensor);
    return monotonic_ns() - start;
  };
  Recorder recorder;
  std::int64_t plain_ns = std::numeric_limits<std::int64_t>::max();
  std::int64_t recorded_ns = plain_ns;
  for (int round = 0; round < kRounds; ++round) {
    plain_ns = std::min(plain_ns, time_calls());
    const Recorder::Recording recording(recorder, shapes);
    recorded_ns = std::min(recorded_ns, time_calls());
  }
  const double events_per_round = static_cast<double>(recorder.timeline().events.size()) / kRounds;
  return std::max(0.0, static_cast<double>(recorded_ns - plain_ns) / events_per_round);
}

}  // namespace userbench
