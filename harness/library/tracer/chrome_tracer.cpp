#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <map>
#include <mutex>

#include "base/errors.hpp"
#include "library/tracer/appending_file.hpp"
#include "library/tracer/event_bytes.hpp"
#include "library/tracer/shared_log.hpp"
#include "library/tracer/switches.hpp"
#include "library/tracer/tracer_state.hpp"
#include "os/console.hpp"
#include "userbench/record.hpp"

namespace userbench {
namespace {

bool is_name(const TraceEvent& event) {
  return event.kind == TraceEvent::Kind::kThreadName ||
         event.kind == TraceEvent::Kind::kProcessName;
}

fs::path normal(const fs::path& file) { return fs::absolute(file).lexically_normal(); }

}  // namespace

struct ChromeTracer::Parts {
  std::unique_ptr<SharedLog> log;
  fs::path file;
  bool has_own_file = false;

  /// Guards reading the log, and the members below. A forked child must not take it.
  std::recursive_mutex mutex;
  std::map<fs::path, AppendingFile> files;
  /// Events to write next: ones restored from a checkpoint, and names that must be written again.
  std::vector<TraceEvent> waiting;
  /// The thread and process names written so far, which each new file gets again.
  std::map<std::tuple<TraceEvent::Kind, int, int>, TraceEvent> names;

  [[nodiscard]] bool is_child() const { return log->creator() != getpid(); }

  [[nodiscard]] Flushed refuse_in_child() const {
    const std::string note =
        fmt::format("only process {}, which made this tracer, can flush it", log->creator());
    print_warning("nothing to flush, as " + note);
    return {.note = note};
  }

  [[nodiscard]] bool has_events() const {
    bool found = !waiting.empty();
    log->peek([&](std::string_view records) { found = found || !records.empty(); });
    return found;
  }

  /// Writes all pending events, and returns how many there were, not counting names.
  std::int64_t write_to(TraceWriter& writer) {
    std::int64_t count = 0;
    const auto write = [&](const std::vector<TraceEvent>& events) {
      writer.write(events, log->settings().dropped_events);
      for (const TraceEvent& event : events)
        if (is_name(event)) names[{event.kind, event.process, event.thread}] = event;
      count += std::ranges::count_if(events, std::not_fn(is_name));
    };
    write(waiting);
    waiting.clear();
    log->consume([&](std::string_view records) { write(decode_events(records)); });
    return count;
  }

  AppendingFile& open(const fs::path& given) {
    const fs::path path = normal(given);
    AppendingFile& opened = files.try_emplace(path, path).first->second;
    if (!has_own_file) file = path;
    if (opened.is_new())
      for (auto& [place, name] : std::exchange(names, {})) waiting.push_back(std::move(name));
    return opened;
  }

  /// Flushes without a warning, and never replaces an earlier trace with an empty one.
  void flush_at_end() noexcept try {
    if (is_child()) return;
    const std::scoped_lock lock(mutex);
    if (!file.empty() && (has_events() || files.contains(file) || !fs::exists(file)))
      write_to(open(file));
  } catch (const std::exception& error) {
    report_error(error);
  }

  /// This runs after the destructors of static objects, which may still record.
  [[gnu::destructor]] static void flush_built_in() {
    if (ChromeTracer* tracer = record_detail::built_in_tracer) tracer->parts_->flush_at_end();
  }
};

ChromeTracer::ChromeTracer(std::unique_ptr<Parts> parts) : parts_(std::move(parts)) {
  use_switch(parts_->log->settings().is_enabled);
}

ChromeTracer::ChromeTracer(const ChromeTracerOptions& options)
    : ChromeTracer(std::make_unique<Parts>(SharedLog::create())) {
  if (options.max_events < 0) throw std::invalid_argument("max_events cannot be negative");
  parts_->has_own_file = !options.file.empty();
  if (parts_->has_own_file) parts_->file = normal(options.file);
  parts_->log->settings().max_events = options.max_events;
  parts_->log->settings().is_enabled = options.enabled;
}

ChromeTracer::~ChromeTracer() {
  Tracer* self = this;
  record_detail::default_tracer.compare_exchange_strong(self, nullptr);
  parts_->flush_at_end();
}

void ChromeTracer::add_event(const TraceEvent& event) {
  SharedLog::Settings& settings = parts_->log->settings();
  const std::int64_t cap = settings.max_events.load(std::memory_order_relaxed);
  const bool is_past_cap = cap > 0 && !is_name(event) && settings.counted_events++ >= cap;
  const ThreadIdentity self = own_identity();
  const ThreadIdentity origin{event.process == 0 ? self.process : event.process,
                              event.thread == 0 ? self.thread : event.thread};
  const std::string arguments =
      event.arguments.empty() ? std::string() : encode_arguments(event.arguments);
  const auto fill = [&](char* place) { encode_event(event, origin, arguments, place); };
  if (is_past_cap || !parts_->log->append(encoded_size(event, arguments), fill))
    ++settings.dropped_events;
}

void ChromeTracer::clear() {
  if (parts_->is_child()) return;
  const std::scoped_lock lock(parts_->mutex);
  std::erase_if(parts_->waiting, std::not_fn(is_name));
  parts_->log->consume([&](std::string_view records) {
    std::ranges::copy_if(decode_events(records), std::back_inserter(parts_->waiting), is_name);
  });
  parts_->log->settings().counted_events = 0;
  parts_->log->settings().dropped_events = 0;
}

Flushed ChromeTracer::flush(TraceWriter& writer) {
  if (parts_->is_child()) return parts_->refuse_in_child();
  const std::scoped_lock lock(parts_->mutex);
  Flushed flushed{parts_->write_to(writer), parts_->log->settings().dropped_events};
  if (flushed.events == 0) flushed.note = explain_silence(*this);
  if (!flushed.note.empty()) print_warning("nothing to flush, as " + flushed.note);
  return flushed;
}

Flushed ChromeTracer::flush(const fs::path& file) {
  if (parts_->is_child()) return parts_->refuse_in_child();
  const std::scoped_lock lock(parts_->mutex);
  return flush(parts_->open(file));
}

Flushed ChromeTracer::flush() {
  if (parts_->is_child()) return parts_->refuse_in_child();
  const std::scoped_lock lock(parts_->mutex);
  return flush(parts_->file.empty() ? "chrome_trace.json" : parts_->file);
}

void ChromeTracer::finalize() {
  if (parts_->is_child()) return;
  const std::scoped_lock lock(parts_->mutex);
  // flush() warns about an empty trace, which is useful only if nothing was ever written.
  if (parts_->files.empty()) flush();
  enable(false);
  parts_->write_to(parts_->open(parts_->file));
}

void ChromeTracer::share_with_spawned() {
  setenv(kAddressVariable, parts_->log->address().c_str(), /*overwrite=*/1);
}

std::string ChromeTracer::state() {
  if (parts_->is_child())
    throw std::logic_error("only the process that made a tracer has its state");
  const std::scoped_lock lock(parts_->mutex);
  const SharedLog::Settings& settings = parts_->log->settings();
  // Flush first: events in both the state and the file would be repeated or lost after a restore.
  if (!parts_->file.empty()) parts_->write_to(parts_->open(parts_->file));
  TracerState state{settings.is_enabled,     settings.max_events, settings.counted_events,
                    settings.dropped_events, parts_->file,        parts_->waiting};
  parts_->log->peek([&](std::string_view records) {
    std::ranges::move(decode_events(records), std::back_inserter(state.events));
  });
  return serialize_state(state);
}

void ChromeTracer::load_state(const std::string& state) {
  if (parts_->is_child())
    throw std::logic_error("only the process that made a tracer can load its state");
  TracerState saved = parse_state(state);
  const std::scoped_lock lock(parts_->mutex);
  const bool keeps_file =
      !saved.file.empty() && (!parts_->has_own_file || parts_->file == saved.file);
  if (keeps_file) parts_->open(saved.file).continue_existing();
  std::ranges::move(saved.events, std::back_inserter(parts_->waiting));
  SharedLog::Settings& settings = parts_->log->settings();
  settings.max_events = saved.max_events;
  settings.counted_events = saved.counted_events;
  settings.dropped_events = saved.dropped_events;
  enable(saved.enabled);
}

ChromeTracer& built_in_tracer() {
  if (ChromeTracer* made = record_detail::built_in_tracer) return *made;
  // The tracer is never destroyed, as threads and static objects may record to the very end.
  static ChromeTracer* const tracer = [] {
    const char* address = std::getenv(kAddressVariable);
    std::unique_ptr<SharedLog> shared = address == nullptr ? nullptr : SharedLog::join(address);
    if (!shared) return new ChromeTracer;
    auto* joined = new ChromeTracer(std::make_unique<ChromeTracer::Parts>(std::move(shared)));
    joined->add_event({TraceEvent::Kind::kProcessName, program_invocation_short_name});
    return joined;
  }();
  record_detail::built_in_tracer = tracer;
  return *tracer;
}

}  // namespace userbench
