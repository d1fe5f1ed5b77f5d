#include "trace/chrome/events.hpp"

#include <fmt/compile.h>
#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>

#include "base/json.hpp"
#include "os/time/ticks.hpp"

namespace userbench::chrome {
namespace {

void begin_event(std::string& text, std::string_view kind, const Common& event) {
  fmt::format_to(std::back_inserter(text),
                 FMT_COMPILE(",\n"
                             R"({{"ph":"{}","cat":"{}","name":{},{},"ts":)"),
                 kind, event.category, event.name, event.place);
  text += microseconds(event.time_ns);
}

void end_event(std::string& text, const Common& event) {
  text.append(R"(,"args":{)").append(event.arguments).append("}}");
}

void append_name(std::string& text, std::string_view kind, std::string_view place,
                 std::string_view name) {
  text += fmt::format(
      ",\n"
      R"({{"ph":"M","name":"{}",{},"ts":0,"args":{{"name":{}}}}})",
      kind, place, quoted(name));
}

}  // namespace

std::string quoted(std::string_view text) {
  const auto is_plain = [](char c) { return c >= ' ' && c <= '~' && c != '"' && c != '\\'; };
  return std::ranges::all_of(text, is_plain) ? fmt::format(FMT_COMPILE("\"{}\""), text)
                                             : dump_line(text);
}

std::string number(double value) { return std::isfinite(value) ? fmt::to_string(value) : "null"; }

std::string microseconds(std::int64_t ns) {
  return fmt::format(FMT_COMPILE("{}{}.{:03}"), ns < 0 ? "-" : "", std::abs(ns / 1000),
                     std::abs(ns % 1000));
}

std::string place(std::string_view process, std::string_view thread) {
  return fmt::format(R"("pid":{},"tid":{})", process, thread);
}

void append_span(std::string& text, const Common& event, std::int64_t end_ns) {
  begin_event(text, "X", event);
  text += R"(,"dur":)";
  text += microseconds(end_ns - event.time_ns);
  end_event(text, event);
}

void append_instant(std::string& text, const Common& event) {
  begin_event(text, "i", event);
  text += R"(,"s":"t")";
  end_event(text, event);
}

void append_counter(std::string& text, const Common& event) {
  begin_event(text, "C", event);
  end_event(text, event);
}

void append_arrow(std::string& text, const Common& from, const Common& to, std::size_t id) {
  begin_event(text, "s", from);
  text += fmt::format(R"(,"id":{}}})", id);
  begin_event(text, "f", to);
  text += fmt::format(R"(,"id":{},"bp":"e"}})", id);
}

void append_thread_name(std::string& text, std::string_view place, std::string_view name) {
  append_name(text, "thread_name", place, name);
}

void append_process_name(std::string& text, std::string_view place, std::string_view name) {
  append_name(text, "process_name", place, name);
}

std::string opening() {
  std::string first;
  append_process_name(first, place(std::to_string(getpid()), "0"), program_invocation_short_name);
  // HolisticTraceAnalysis finds the rank by a text search that needs the space after its colon.
  return fmt::format(R"({{
"schemaVersion": 1,
"schema_version": 1,
"deviceProperties": [],
"distributedInfo": {{"rank": 0}},
"displayTimeUnit": "ms",
"baseTimeNanoseconds": {},
"traceEvents": [{})",
                     boot_unix_time_ns(), first.substr(1));
}

std::string closing(std::int64_t dropped_events) {
  return fmt::format("\n],\n\"dropped_events\": {}\n}}\n", dropped_events);
}

}  // namespace userbench::chrome
