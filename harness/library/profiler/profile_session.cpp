#include "library/profiler/profile_session.hpp"

#include <ATen/ops/alias.h>
#include <ATen/ops/empty.h>

#include <algorithm>

#include "library/profiler/kineto_source.hpp"
#include "library/profiler/profile_notes.hpp"
#include "library/profiler/recorder.hpp"
#include "os/time/ticks.hpp"
#include "trace/chrome/writer.hpp"
#include "trace/events/attribution.hpp"
#include "trace/events/nesting.hpp"
#include "trace/profile/key_averages.hpp"
#include "userbench/record.hpp"

namespace userbench {
namespace {

/// Summing up more often would disturb the steps, and less often would hold more memory.
constexpr std::int64_t kEventsWorthSumming = 30'000;

std::string step_name(int index) { return std::string(kStepPrefix) + std::to_string(index); }

std::unique_ptr<EventSource> make_source(const RecordOptions& options, const ModelMap& model) {
  return options.kineto ? make_kineto_source(options, model) : make_recorder(options, model);
}

/// Turns userbench::record's scopes into LibTorch labels, which either source then records.
constexpr record_detail::Observer kScopesAsLabels{
    [](std::string_view tag) -> void* {
      auto* label = new at::RecordFunction(at::RecordScope::USER_SCOPE);
      if (label->isActive()) label->before(tag);
      return label;
    },
    [](void* label) { delete static_cast<at::RecordFunction*>(label); }};

/// Measures what recording adds to one operator call, apart from finding its module and stack.
double calibrate_event_cost_ns(const RecordOptions& options, bool has_modules) {
  constexpr int kRounds = 8;
  constexpr int kCalls = 1000;
  // This calls a real operator, as the dispatcher is slower while a callback is installed.
  const at::Tensor tensor = at::empty({1});
  const auto time_calls = [&] {
    const std::int64_t start = monotonic_ns();
    for (int call = 0; call < kCalls; ++call) at::alias(tensor);
    return monotonic_ns() - start;
  };
  ModelMap model;
  if (has_modules) model.modules.add("", "Module");
  const auto source = make_source(
      {.shapes = options.shapes, .flops = options.flops, .kineto = options.kineto}, model);
  std::int64_t plain_ns = std::numeric_limits<std::int64_t>::max();
  std::int64_t recorded_ns = plain_ns;
  for (int round = 0; round < kRounds; ++round) {
    plain_ns = std::min(plain_ns, time_calls());
    source->start({});
    recorded_ns = std::min(recorded_ns, time_calls());
    source->stop();
  }
  return std::max(0.0, static_cast<double>(recorded_ns - plain_ns) / kCalls);
}

}  // namespace

ProfileSession::ProfileSession(const RecordOptions& options, ModelMap model)
    : options_(options),
      model_(std::move(model)),
      source_(make_source(options_, model_)),
      timeline_{.modules = model_.modules} {}

ProfileSession::~ProfileSession() { stop(); }

void ProfileSession::start(std::vector<at::Tensor> also_resident) {
  if (record_detail::observer != nullptr) throw std::logic_error("another profiler is recording");
  if (options_.memory)
    also_resident.insert(also_resident.end(), model_.weights.begin(), model_.weights.end());
  source_->start(also_resident);
  record_detail::observer = &kScopesAsLabels;
  is_recording_ = true;
}

void ProfileSession::stop() {
  step_.reset();
  if (!std::exchange(is_recording_, false)) return;
  record_detail::observer = nullptr;
  source_->stop();
}

void ProfileSession::begin_step(int index) {
  steps_.push_back(index);
  step_.emplace(at::RecordScope::USER_SCOPE).before(step_name(index));
}

void ProfileSession::end_step() {
  step_.reset();
  if (options_.trace ||
      source_->held_events() < std::min(kEventsWorthSumming, options_.max_events / 2))
    return;
  extend(earlier_, summarize());
  timeline_ = {.modules = model_.modules};
  source_->renew_cap();
}

void ProfileSession::forget_idle_last_step() {
  if (steps_.empty()) return;
  collect();
  std::vector<Event>& events = timeline_.events;
  const auto last =
      std::ranges::find(events, timeline_.names.intern(step_name(steps_.back())), &Event::name);
  if (last == events.end() || (last + 1 != events.end() && contains(*last, last[1]))) return;
  events.erase(last);
  steps_.pop_back();
}

void ProfileSession::collect() {
  source_->drain(timeline_);
  attribute(timeline_);
}

Profile ProfileSession::summarize() {
  collect();
  return summarize_steps(timeline_, options_);
}

Profile ProfileSession::profile() {
  Profile profile = earlier_;
  extend(profile, summarize());
  profile.steps = steps_;
  // Calibration waits while another profiler is recording, or it would show in that one's table.
  if (!event_cost_ns_ && record_detail::observer == nullptr)
    event_cost_ns_ = calibrate_event_cost_ns(options_, model_.modules.size() > 0);
  const auto events = static_cast<double>(std::max<std::int64_t>(profile.events, 1));
  if (event_cost_ns_)
    profile.event_cost_ns =
        *event_cost_ns_ + (static_cast<double>(source_->findings().locating_ns) / events);
  add_notes(profile, options_, model_, source_->findings());
  return profile;
}

void ProfileSession::write_trace(const fs::path& file) {
  collect();
  write_chrome_trace(timeline_, file);
}

}  // namespace userbench
