#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

namespace userbench {

/// The name of the span around a profiled step; the step's index follows it.
inline constexpr std::string_view kStepPrefix = "ProfilerStep#";

using NameId = std::uint32_t;

/// Stores each distinct name once. Ids count from 0, and the strings never move.
class NameTable {
 public:
  NameTable() = default;
  NameTable(NameTable&&) noexcept = default;
  NameTable& operator=(NameTable&&) noexcept = default;

  NameId intern(std::string_view name);
  const std::string& operator[](NameId id) const { return names_[id]; }
  [[nodiscard]] NameId size() const { return static_cast<NameId>(names_.size()); }

 private:
  std::deque<std::string> names_;
  std::unordered_map<std::string_view, NameId> ids_;
};

enum class Category : std::uint8_t { kOperator, kAnnotation };

/// A span of time on one thread, in nanoseconds of CLOCK_MONOTONIC.
struct Event {
  NameId name = 0;
  Category category = Category::kOperator;
  int thread = 0;
  std::int64_t start_ns = 0;
  std::int64_t end_ns = 0;
  /// The inputs' sizes, as in "[[8, 16], []]", when they were recorded.
  std::optional<NameId> shapes;
};

/// The events of one process, in any order; of two with the same span, the outer comes first.
struct Timeline {
  int process = 0;
  std::string process_name;
  std::map<int, std::string> thread_names;
  NameTable names;
  NameTable shapes;
  std::vector<Event> events;
  /// Events that were seen but could not be kept.
  std::int64_t dropped_events = 0;
};

}  // namespace userbench
