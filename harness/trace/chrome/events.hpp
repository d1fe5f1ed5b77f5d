#pragma once

#include <cstdint>
#include <string>
#include <string_view>

// These functions write Chrome trace events as text, each after a comma and on a line of its own.
namespace userbench::chrome {

/// A JSON string; bytes that are not UTF-8 are replaced.
std::string quoted(std::string_view text);

/// A JSON number, or null when it is not finite.
std::string number(double value);

/// Formats `ns` as a JSON number of microseconds. It is printed from the integer, so that no
/// rounding can push a child span out of its parent.
std::string microseconds(std::int64_t ns);

/// The "pid" and "tid" members.
std::string place(std::string_view process, std::string_view thread);

/// The parts that every kind of event has. Each text is already JSON, except `category`.
struct Common {
  std::string_view name;
  std::string_view category;
  std::string_view place;
  std::int64_t time_ns = 0;
  /// The members of "args", without braces.
  std::string_view arguments;
};

void append_span(std::string& text, const Common& event, std::int64_t end_ns);
void append_instant(std::string& text, const Common& event);
void append_counter(std::string& text, const Common& event);
void append_arrow(std::string& text, const Common& from, const Common& to, std::size_t id);
void append_thread_name(std::string& text, std::string_view place, std::string_view name);
void append_process_name(std::string& text, std::string_view place, std::string_view name);

/// The start of a trace in Kineto's dialect, through its first event, which names this process. The
/// trace's times are read from CLOCK_MONOTONIC.
std::string opening();
/// What follows the last event.
std::string closing(std::int64_t dropped_events);

}  // namespace userbench::chrome
