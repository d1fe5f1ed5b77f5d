#include "trace/profile/device_steps.hpp"

#include <span>
#include <utility>

#include "base/saturating.hpp"
#include "trace/events/nesting.hpp"

namespace userbench {
namespace {

/// Work that starts this long after its launch was queued behind other work.
constexpr double kLongestLaunchUs = 500;
/// No operator takes this long to launch, so a longer wait is for other work on the host.
constexpr double kLongestOperatorUs = 1000;

/// Times are counted from the first event, so that a double holds them exactly.
struct Span {
  double start = 0;
  double end = 0;
};

struct Work {
  Span span;
  const Event* call = nullptr;
  double launched = 0;
};

/// Spans that do not overlap, in order.
class Stretches {
 public:
  void add(Span span) { spans_.push_back(span); }

  void merge() {
    std::ranges::sort(spans_, {}, &Span::start);
    std::vector<Span> merged;
    for (const Span& span : spans_) {
      if (merged.empty() || span.start > merged.back().end) merged.push_back(span);
      merged.back().end = std::max(merged.back().end, span.end);
    }
    spans_ = std::move(merged);
  }

  [[nodiscard]] std::span<const Span> ending_in(Span window) const {
    const auto first = std::ranges::upper_bound(spans_, window.start, {}, &Span::end);
    return {first, std::ranges::upper_bound(first, spans_.end(), window.end, {}, &Span::end)};
  }

  [[nodiscard]] double time_in(Span window) const {
    double us = 0;
    for (auto span = std::ranges::upper_bound(spans_, window.start, {}, &Span::end);
         span != spans_.end() && span->start < window.end; ++span)
      us += std::min(span->end, window.end) - std::max(span->start, window.start);
    return us;
  }

 private:
  std::vector<Span> spans_;
};

class DeviceFollower {
 public:
  DeviceFollower(const Timeline& timeline, const Launches& launches)
      : origin_ns_(std::ranges::min(timeline.events, {}, &Event::start_ns).start_ns) {
    // A merged trace has several ranks, and this follows the first that launched anything.
    const auto launched = std::ranges::find_if(
        timeline.events, [&](const Event& event) { return launches.of(event) != nullptr; });
    if (launched == timeline.events.end()) return;
    const std::string& rank = timeline.threads[launches.of(*launched)->call->thread].process;
    const auto is_own = [&](const Event& event) {
      const Thread& thread = timeline.threads[event.thread];
      return !thread.is_device && thread.process == rank;
    };
    double last_us = 0;
    visit_nested(timeline.events, [&](const Event& event, const Event* parent) {
      const Span span = span_of(event);
      last_us = std::max(last_us, span.end);
      if (const DeviceLaunch* launch = launches.of(event);
          launch != nullptr && is_own(*launch->call))
        work_.push_back({span, launch->call, span_of(*launch->call).start});
      if (is_own(event)) note_host(event, parent, timeline.names[event.name]);
    });
    if (steps_.empty()) steps_.push_back({0, last_us});
    std::ranges::sort(steps_, {}, &Span::start);
    std::ranges::sort(work_, {}, &Work::launched);
    for (Stretches* spans : {&data_, &optimizer_, &syncs_}) spans->merge();
  }

  std::vector<DeviceStep> follow() {
    std::vector<DeviceStep> all;
    auto next = work_.begin();
    for (const Span& step : steps_) {
      const auto first =
          std::ranges::lower_bound(next, work_.end(), step.start, {}, &Work::launched);
      next = std::ranges::upper_bound(first, work_.end(), step.end, {}, &Work::launched);
      all.push_back(follow_step(step, {first, next}));
    }
    return all;
  }

 private:
  [[nodiscard]] Span span_of(const Event& event) const {
    const auto us = [&](std::int64_t ns) {
      return static_cast<double>(saturating_difference(ns, origin_ns_)) / 1e3;
    };
    return {us(event.start_ns), us(event.end_ns)};
  }

  void note_host(const Event& event, const Event* parent, std::string_view name) {
    if (event.category == Category::kAnnotation && step_named(name))
      steps_.push_back(span_of(event));
    if (event.category == Category::kDeviceCall && waits_for_device(name))
      syncs_.add(span_of(event));
    if (parent != nullptr && parent->phase == event.phase) return;
    if (event.phase == Phase::kData) data_.add(span_of(event));
    if (event.phase == Phase::kOptimizer) optimizer_.add(span_of(event));
  }

  DeviceStep follow_step(Span step, std::span<Work> work) {
    DeviceStep own;
    for (const Event* last = nullptr; const Work& each : work)
      own.launches += std::exchange(last, each.call) == each.call ? 0 : 1;
    std::ranges::sort(work, {}, [](const Work& each) { return each.span.start; });
    const bool was_queued =
        !work.empty() && work.front().span.start - work.front().launched > kLongestLaunchUs;
    const double start = std::max(busy_until_, was_queued ? work.front().span.start : step.start);
    busy_until_ = start;
    double last_start = start;
    for (const Work& each : work) {
      // Work that was queued in time leaves a short gap too, which is the GPU's own.
      const double ready = std::min(each.span.start, each.launched + kLongestLaunchUs);
      if (ready > busy_until_ && each.launched > last_start)
        blame({busy_until_, ready}, {last_start, each.launched}, own);
      own.busy_us += std::max(0.0, each.span.end - std::max(busy_until_, each.span.start));
      busy_until_ = std::max(busy_until_, each.span.end);
      last_start = each.span.start;
    }
    if (step.end > busy_until_) blame({busy_until_, step.end}, {}, own);
    busy_until_ = std::max(busy_until_, step.end);
    own.span_us = busy_until_ - start;
    return own;
  }

  /// `lead_up` is the time in which a wait of the host's must have ended to be the cause.
  void blame(Span idle, Span lead_up, DeviceStep& step) const {
    const double data_us = data_.time_in(idle);
    const double optimizer_us = optimizer_.time_in(idle);
    const double rest_us = std::max(0.0, idle.end - idle.start - data_us - optimizer_us);
    const auto syncs = std::ssize(syncs_.ending_in(lead_up));
    step.data_us += data_us;
    step.optimizer_us += optimizer_us;
    step.syncs += syncs;
    if (rest_us > kLongestOperatorUs) {
      step.host_work_us += rest_us;
    } else {
      (syncs > 0 ? step.after_syncs_us : step.launching_us) += rest_us;
    }
  }

  std::int64_t origin_ns_;
  std::vector<Span> steps_;
  std::vector<Work> work_;
  Stretches data_;
  Stretches optimizer_;
  Stretches syncs_;
  double busy_until_ = 0;
};

}  // namespace

std::vector<DeviceStep> follow_device(const Timeline& timeline, const Launches& launches) {
  return DeviceFollower(timeline, launches).follow();
}

}  // namespace userbench
