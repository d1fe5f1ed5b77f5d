#include "library/tracer/switches.hpp"

#include <pthread.h>

#include "base/errors.hpp"
#include "userbench/record.hpp"

namespace userbench {
namespace {

std::atomic<int> threads_switched_off{0};

/// The tracer must exist before a fork, or the child would make its own and not share its events.
void make_default_before_fork() {
  try {
    if (record_detail::is_globally_on) default_tracer();
  } catch (const std::exception& error) {
    report_error(error);
  }
}

[[maybe_unused]] const int kMadeBeforeForks =
    pthread_atfork(make_default_before_fork, nullptr, nullptr);

}  // namespace

void Tracer::finalize() {
  flush();
  enable(false);
}

Tracer& default_tracer() {
  Tracer* tracer = record_detail::default_tracer.load(std::memory_order_acquire);
  if (tracer != nullptr) return *tracer;
  record_detail::default_tracer.compare_exchange_strong(tracer, &built_in_tracer());
  return tracer == nullptr ? built_in_tracer() : *tracer;
}

void set_default_tracer(Tracer* tracer) { record_detail::default_tracer = tracer; }

void enable_global_trace(bool on) { record_detail::is_globally_on = on; }

void enable_thread_trace(bool on) {
  struct UncountAtEnd {
    ~UncountAtEnd() { threads_switched_off -= record_detail::is_thread_on ? 0 : 1; }
  };
  thread_local const UncountAtEnd uncount;
  if (std::exchange(record_detail::is_thread_on, on) != on) threads_switched_off += on ? -1 : 1;
}

std::string explain_silence(const Tracer& tracer) {
  if (!record_detail::is_globally_on)
    return "tracing is off for the whole process; call enable_global_trace(true)";
  if (!tracer.is_enabled()) return "this tracer is off; call its enable(true)";
  if (threads_switched_off == 0) return "";
  return std::string("tracing is off for ") + (record_detail::is_thread_on ? "another" : "this") +
         " thread; call enable_thread_trace(true) there";
}

}  // namespace userbench
