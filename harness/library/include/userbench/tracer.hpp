#pragma once

#include <atomic>
#include <concepts>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

namespace userbench {

/// A switch, a number or a text, made from any type of these.
struct TraceValue : std::variant<bool, std::int64_t, double, std::string> {
  TraceValue(bool value) : variant(value) {}
  TraceValue(std::integral auto value) : variant(static_cast<std::int64_t>(value)) {}
  TraceValue(std::floating_point auto value) : variant(static_cast<double>(value)) {}
  TraceValue(const char* value) : variant(std::string(value)) {}
  TraceValue(std::string_view value) : variant(std::string(value)) {}
  TraceValue(std::string value) : variant(std::move(value)) {}
};

using TraceArguments = std::vector<std::pair<std::string, TraceValue>>;

struct TraceEvent {
  enum class Kind : std::uint8_t { kSpan, kInstant, kCounter, kThreadName, kProcessName };

  Kind kind = Kind::kSpan;
  std::string name;
  /// Of std::chrono::steady_clock, which all the processes of a machine share.
  std::int64_t start_ns = 0;
  /// Only for a span.
  std::int64_t end_ns = 0;
  /// The kernel's ids. In add_event(), 0 stands for the caller's.
  int process = 0;
  int thread = 0;
  /// A counter's are its series.
  TraceArguments arguments;
};

/// Where a flush puts events. If it throws, the tracer keeps them for the next flush.
class TraceWriter {
 public:
  TraceWriter() = default;
  TraceWriter(const TraceWriter&) = delete;
  TraceWriter& operator=(const TraceWriter&) = delete;
  virtual ~TraceWriter() = default;

  /// Called at least once by each flush. `dropped` counts all that have been lost so far.
  virtual void write(std::span<const TraceEvent> events, std::int64_t dropped) = 0;
};

struct Flushed {
  /// Without the names of threads and processes.
  std::int64_t events = 0;
  std::int64_t dropped = 0;
  /// Why there were none, if a switch is the reason. It is printed on stderr too.
  std::string note;
};

/// Collects events. Any thread may call any of its functions at any time. It must outlive every
/// scope that began with it.
class Tracer {
 public:
  Tracer() = default;
  Tracer(const Tracer&) = delete;
  Tracer& operator=(const Tracer&) = delete;
  virtual ~Tracer() = default;

  /// Scopes call it only while every switch is on, and from destructors, so it must not throw.
  virtual void add_event(const TraceEvent& event) = 0;
  /// For one that was recorded elsewhere, with its own process and thread.
  virtual void add_remote_event(const TraceEvent& event) { add_event(event); }
  /// Forgets the events that have not been flushed.
  virtual void clear() = 0;
  /// Hands over every event that was added before the call, and forgets it.
  virtual Flushed flush(TraceWriter& writer) = 0;
  /// The same, to the tracer's own destination.
  virtual Flushed flush() = 0;
  /// Flushes what is left, and switches it off.
  virtual void finalize();

  /// An override must call this one.
  virtual void enable(bool on) { switch_->store(on, std::memory_order_relaxed); }
  [[nodiscard]] bool is_enabled() const { return switch_->load(std::memory_order_relaxed); }

 protected:
  /// For a switch that several processes share. Call it only from a constructor.
  void use_switch(std::atomic<bool>& shared) { switch_ = &shared; }

 private:
  std::atomic<bool> own_switch_{true};
  std::atomic<bool>* switch_ = &own_switch_;
};

struct ChromeTracerOptions {
  /// For flush(). With none, that uses the last file flushed to, or else chrome_trace.json.
  std::filesystem::path file;
  /// Later events are counted and dropped, until clear(). 0 is no limit.
  std::int64_t max_events = 0;
  bool enabled = true;
};

/// Keeps events in memory that child processes share, so it has all of theirs however they end.
/// Only the process that made it can flush. If it has a file by its end, it flushes once more.
class ChromeTracer : public Tracer {
 public:
  explicit ChromeTracer(const ChromeTracerOptions& options = {});
  ~ChromeTracer() override;

  void add_event(const TraceEvent& event) override;
  void clear() override;
  Flushed flush(TraceWriter& writer) override;
  Flushed flush() override;
  void finalize() override;

  /// The first flush to a file replaces it, and later ones append. It is valid JSON after each.
  Flushed flush(const std::filesystem::path& file);

  /// Makes this the default tracer of the programs that this process starts from now on, by setting
  /// USERBENCH_TRACER. Forked children need no such thing.
  void share_with_spawned();

  /// Its switch, limit and counts, as text for a checkpoint. Its events are flushed if it has a
  /// file, and are otherwise part of the text.
  [[nodiscard]] std::string state();
  /// Later flushes append to that state's file. Throws std::invalid_argument for other text.
  void load_state(const std::string& state);

 private:
  struct Parts;
  friend ChromeTracer& built_in_tracer();
  explicit ChromeTracer(std::unique_ptr<Parts> parts);

  std::unique_ptr<Parts> parts_;
};

/// The process's own, which lasts until it exits; in a spawned program, the one shared with it.
ChromeTracer& built_in_tracer();

/// Where scopes go unless they name a tracer: built_in_tracer(), unless another is set.
Tracer& default_tracer();
void set_default_tracer(Tracer* tracer);

/// A scope is traced only if these two and its tracer's switch are on, as they are at first.
void enable_global_trace(bool on);
void enable_thread_trace(bool on);

}  // namespace userbench
