#pragma once

#include <atomic>
#include <functional>
#include <iterator>
#include <optional>
#include <source_location>
#include <string>
#include <string_view>
#include <utility>

#include "userbench/tracer.hpp"

namespace userbench {

class TimeSummary;

struct RecordTo {
  /// A null pointer selects the default tracer or summary.
  Tracer* tracer = nullptr;
  TimeSummary* summary = nullptr;
  /// The scope's name in the summary; the default is its tag.
  std::string_view metric;
};

// These details are in the header only so that a scope which nothing listens to costs no call.
namespace record_detail {

/// Lets a running Profiler see scopes.
struct Observer {
  void* (*begin)(std::string_view tag);
  void (*end)(void* begun);
};

inline std::atomic<bool> is_globally_on{true};
inline thread_local bool is_thread_on = true;
inline std::atomic<Tracer*> default_tracer{nullptr};
inline std::atomic<ChromeTracer*> built_in_tracer{nullptr};
inline std::atomic<TimeSummary*> default_summary{nullptr};
inline std::atomic<const Observer*> observer{nullptr};

inline bool may_trace(const Tracer* tracer) {
  if (!is_globally_on.load(std::memory_order_relaxed) || !is_thread_on) return false;
  if (tracer == nullptr) tracer = default_tracer.load(std::memory_order_acquire);
  return tracer == nullptr || tracer->is_enabled();
}

inline bool is_heard(const RecordTo& to) {
  return may_trace(to.tracer) || to.summary != nullptr ||
         default_summary.load(std::memory_order_relaxed) != nullptr ||
         observer.load(std::memory_order_relaxed) != nullptr;
}

std::string tag_of(const std::source_location& location);

// Unlike std::ranges::begin, these take the iterators of LibTorch's data loaders too.
auto begin_of(auto& range) {
  using std::begin;
  return begin(range);
}

auto end_of(auto& range) {
  using std::end;
  return end(range);
}

}  // namespace record_detail

/// A span of time that ends with this object, or at end(). To finish it later, or on another
/// thread, move it there.
class [[nodiscard]] Scope {
 public:
  Scope() noexcept {}  // NOLINT(modernize-use-equals-default): that would zero the whole object
  Scope(std::string_view tag, const RecordTo& to) {
    if (record_detail::is_heard(to)) begin(tag, to.tracer, to.summary, to.metric);
  }
  Scope(Scope&& other) noexcept : open_(std::exchange(other.open_, std::nullopt)) {}
  /// This scope ends where `other` began, so `phase = record("next")` leaves no overlap.
  Scope& operator=(Scope&& other) noexcept {
    if (open_) finish(other.open_ ? other.open_->event.start_ns : 0);
    open_ = std::exchange(other.open_, std::nullopt);
    return *this;
  }
  ~Scope() { end(); }

  /// Adds a value that a trace viewer shows with the span.
  void add_argument(std::string_view name, TraceValue value) {
    if (open_) open_->event.arguments.emplace_back(name, std::move(value));
  }

  void end() noexcept {
    if (open_) finish(0);
  }

 private:
  struct Open {
    TraceEvent event;
    Tracer* tracer;
    TimeSummary* summary;
    std::string metric;
    const record_detail::Observer* observer;
    void* observed;

    Open(std::string_view tag, const RecordTo& to);
  };

  /// Takes RecordTo's fields by value, so that a scope with no listener need not store them.
  void begin(std::string_view tag, Tracer* tracer, TimeSummary* summary, std::string_view metric);
  /// Ends the span at `end_ns` if that is after its start, and otherwise now.
  void finish(std::int64_t end_ns) noexcept;

  std::optional<Open> open_;
};

/// Starts a scope, as in `const auto scope = userbench::record("load");`.
inline Scope record(std::string_view tag, const RecordTo& to = {}) { return {tag, to}; }

/// Starts a scope that is tagged with the caller's place, as in "file.cpp:12:function".
inline Scope record(const RecordTo& to = {},
                    const std::source_location& location = std::source_location::current()) {
  return record_detail::is_heard(to) ? Scope(record_detail::tag_of(location), to) : Scope();
}

/// The callable that record_function() returns.
template <class Function>
class RecordedFunction {
 public:
  RecordedFunction(std::string tag, Function function, const RecordTo& to)
      : tag_(std::move(tag)), metric_(to.metric), function_(std::move(function)), to_(to) {}

  template <class... Arguments>
  decltype(auto) operator()(Arguments&&... arguments) const {
    const Scope scope(tag_, {to_.tracer, to_.summary, metric_});
    return std::invoke(function_, std::forward<Arguments>(arguments)...);
  }

 private:
  std::string tag_;
  std::string metric_;
  mutable Function function_;
  RecordTo to_;
};

/// Wraps `function` so that each call runs in a scope.
template <class Function>
[[nodiscard]] RecordedFunction<Function> record_function(std::string tag, Function function,
                                                         const RecordTo& to = {}) {
  return {std::move(tag), std::move(function), to};
}

/// The range that record_range() returns, for a range-based `for`.
template <class Range>
class RecordedRange {
  using Begin = decltype(record_detail::begin_of(std::declval<Range&>()));
  using End = decltype(record_detail::end_of(std::declval<Range&>()));

 public:
  class Iterator {
   public:
    explicit Iterator(RecordedRange& owner)
        : owner_(&owner), position_(record_detail::begin_of(owner.range_)) {}

    decltype(auto) operator*() {
      if (!std::exchange(is_begun_, true)) scope_ = owner_->scope_of(index_);
      return *position_;
    }

    Iterator& operator++() {
      scope_.end();
      is_begun_ = false;
      ++index_;
      ++position_;
      return *this;
    }

    bool operator!=(const End& end) const { return position_ != end; }

   private:
    RecordedRange* owner_;
    Begin position_;
    std::size_t index_ = 0;
    bool is_begun_ = false;
    Scope scope_;
  };

  RecordedRange(std::string tag, Range&& range, const RecordTo& to)
      : metric_(to.metric.empty() ? tag : to.metric),
        tag_(std::move(tag)),
        range_(std::forward<Range>(range)),
        to_(to) {}

  Iterator begin() { return Iterator(*this); }
  End end() { return record_detail::end_of(range_); }

 private:
  [[nodiscard]] Scope scope_of(std::size_t index) const {
    if (!record_detail::is_heard(to_)) return {};
    return {tag_ + '-' + std::to_string(index), {to_.tracer, to_.summary, metric_}};
  }

  std::string metric_;
  std::string tag_;
  Range range_;
  RecordTo to_;
};

/// Puts the loop's work on each item in a scope, "tag-0", "tag-1" and so on. A summary has them all
/// under the tag.
template <class Range>
[[nodiscard]] RecordedRange<Range> record_range(std::string tag, Range&& range,
                                                const RecordTo& to = {}) {
  return {std::move(tag), std::forward<Range>(range), to};
}

void record_instant(std::string_view tag, TraceArguments arguments = {}, Tracer* tracer = nullptr);
/// Records a counter's value, unless the value is not finite.
void record_counter(std::string_view name, double value, Tracer* tracer = nullptr);
/// Names the calling thread in the trace, even while tracing is switched off.
void name_thread(std::string_view name, Tracer* tracer = nullptr);

}  // namespace userbench
