#include "userbench/record.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "library/tracer/identity.hpp"
#include "os/time/quick_clock.hpp"
#include "userbench/time_summary.hpp"

namespace userbench {
namespace {

constinit thread_local QuickClock thread_clock;

/// The tracer to record to, or null when tracing is switched off.
Tracer* listening(Tracer* tracer) {
  if (!record_detail::may_trace(tracer)) return nullptr;
  if (tracer == nullptr) tracer = &default_tracer();
  return tracer->is_enabled() ? tracer : nullptr;
}

TraceEvent event_now(TraceEvent::Kind kind, std::string_view name, TraceArguments arguments = {}) {
  const auto [process, thread] = own_identity();
  return {kind, std::string(name), thread_clock.now_ns(), 0, process, thread, std::move(arguments)};
}

}  // namespace

std::string record_detail::tag_of(const std::source_location& location) {
  const std::string_view file = location.file_name();
  std::string_view function = location.function_name();
  function = function.substr(0, function.find('(', 1));
  return fmt::format("{}:{}:{}", file.substr(file.rfind('/') + 1), location.line(),
                     function.substr(function.find_last_of(" :") + 1));
}

Scope::Open::Open(std::string_view tag, const RecordTo& to)
    : event{.name = std::string(tag),
            .process = own_identity().process,
            .thread = own_identity().thread},
      tracer(listening(to.tracer)),
      summary(to.summary != nullptr
                  ? to.summary
                  : record_detail::default_summary.load(std::memory_order_acquire)),
      observer(record_detail::observer.load(std::memory_order_acquire)),
      observed(observer == nullptr ? nullptr : observer->begin(tag)) {
  if (summary != nullptr) metric = to.metric;
}

void Scope::begin(std::string_view tag, Tracer* tracer, TimeSummary* summary,
                  std::string_view metric) {
  TraceEvent& event = open_.emplace(tag, RecordTo{tracer, summary, metric}).event;
  event.start_ns = thread_clock.now_ns();
}

void Scope::finish(std::int64_t end_ns) noexcept {
  auto& [event, tracer, summary, metric, observer, observed] = *open_;
  event.end_ns = end_ns > event.start_ns ? end_ns : std::max(event.start_ns, thread_clock.now_ns());
  if (observer != nullptr) observer->end(observed);
  // A scope that was open at a fork ends in the child too, but only the parent records it.
  if (event.process == own_identity().process) {
    if (tracer != nullptr) tracer->add_event(event);
    if (summary != nullptr)
      summary->add(metric.empty() ? event.name : metric,
                   static_cast<double>(event.end_ns - event.start_ns) / 1e9);
  }
  open_.reset();
}

void record_instant(std::string_view tag, TraceArguments arguments, Tracer* tracer) {
  if (Tracer* target = listening(tracer))
    target->add_event(event_now(TraceEvent::Kind::kInstant, tag, std::move(arguments)));
}

void record_counter(std::string_view name, double value, Tracer* tracer) {
  Tracer* target = listening(tracer);
  if (target != nullptr && std::isfinite(value))
    target->add_event(event_now(TraceEvent::Kind::kCounter, name, {{"value", value}}));
}

void name_thread(std::string_view name, Tracer* tracer) {
  (tracer == nullptr ? default_tracer() : *tracer)
      .add_event(event_now(TraceEvent::Kind::kThreadName, name));
}

}  // namespace userbench
