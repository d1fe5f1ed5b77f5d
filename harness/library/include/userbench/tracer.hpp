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

/// A boolean, a number or a text. It converts from any type of those kinds.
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
  /// Times are read from std::chrono::steady_clock, which all the processes of a machine share.
  std::int64_t start_ns = 0;
  /// Only a span has an end.
  std::int64_t end_ns = 0;
  /// The kernel's process and thread ids. In add_event(), 0 stands for the caller's.
  int process = 0;
  int thread = 0;
  /// For a counter, each argument is one of its series.
  TraceArguments arguments;
};

/// Receives the events of a flush. If it throws, the tracer keeps them for the next flush.
class TraceWriter {
 public:
  TraceWriter() = default;
  TraceWriter(const TraceWriter&) = delete;
  TraceWriter& operator=(const TraceWriter&) = delete;
  virtual ~TraceWriter() = default;

  /// Each flush calls this at least once. `dropped` counts all the events lost so far.
  virtual void write(std::span<const TraceEvent> events, std::int64_t dropped) = 0;
};

struct Flushed {
  /// The number of events written, not counting the names of threads and processes.
  std::int64_t events = 0;
  std::int64_t dropped = 0;
  /// Says why there were no events, if a switch is the reason. It is printed on stderr too.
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
  /// Adds an event that was recorded elsewhere, and has its own process and thread.
  virtual void add_remote_event(const TraceEvent& event) { add_event(event); }
  /// Forgets the events that have not been flushed.
  virtual void clear() = 0;
  /// Hands over every event that was added before the call, and forgets it.
  virtual Flushed flush(TraceWriter& writer) = 0;
  /// Flushes to the tracer's own destination.
  virtual Flushed flush() = 0;
  /// Flushes the remaining events, and switches the tracer off.
  virtual void finalize();

  /// An override must call this base version.
  virtual void enable(bool on) { switch_->store(on, std::memory_order_relaxed); }
  [[nodiscard]] bool is_enabled() const { return switch_->load(std::memory_order_relaxed); }

 protected:
  /// Uses an on/off switch that several processes share. Call it only from a constructor.
  void use_switch(std::atomic<bool>& shared) { switch_ = &shared; }

 private:
  std::atomic<bool> own_switch_{true};
  std::atomic<bool>* switch_ = &own_switch_;
};

struct ChromeTracerOptions {
  /// The file for flush(). The default is the last file flushed to, or else chrome_trace.json.
  std::filesystem::path file;
  /// Events beyond this many are counted and dropped, until clear(). 0 means no limit.
  std::int64_t max_events = 0;
  bool enabled = true;
};

/// Keeps events in memory that child processes share, so it gets their events however they end.
/// Only the process that made it can flush. If it has a file, its destructor flushes once more.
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
  /// USERBENCH_TRACER. Forked children share the tracer without this call.
  void share_with_spawned();

  /// Returns the tracer's switch, limit and counts as text for a checkpoint. Events are flushed if
  /// the tracer has a file, and are otherwise part of the text.
  [[nodiscard]] std::string state();
  /// Restores a state(), and appends to its file. Throws std::invalid_argument for other text.
  void load_state(const std::string& state);

 private:
  struct Parts;
  friend ChromeTracer& built_in_tracer();
  explicit ChromeTracer(std::unique_ptr<Parts> parts);

  std::unique_ptr<Parts> parts_;
};

/// This process's tracer, which lasts until exit. A spawned program gets the one shared with it.
ChromeTracer& built_in_tracer();

/// Where scopes go unless they name a tracer: built_in_tracer(), unless another is set.
Tracer& default_tracer();
void set_default_tracer(Tracer* tracer);

/// A scope is traced only if both these switches and its tracer's are on. All start on.
void enable_global_trace(bool on);
void enable_thread_trace(bool on);

}  // namespace userbench
