#pragma once

#include <simdjson.h>

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "os/files/files.hpp"

namespace userbench {

/// The arguments of these callbacks are valid only during the call.
struct TraceVisitor {
  /// Returns false for an event that makes no sense, which is then counted in a warning. If it
  /// throws an InputError, the event's file and line are added to the message.
  std::function<bool(simdjson::dom::object event)> event;
  /// Receives each member of the document other than the events.
  std::function<void(std::string_view key, simdjson::dom::element value)> member;
};

/// Reads a Chrome trace, plain or gzip, in little memory, up to any damage. Returns warnings about
/// what was lost. Throws an InputError if the file is not a trace.
std::vector<std::string> stream_trace(const fs::path& file, const TraceVisitor& visitor);

/// The value of an element or of a lookup, unless it is absent or of another type.
template <class Value, class Element>
std::optional<Value> value_of(const Element& element) {
  Value value{};
  return element.get(value) == simdjson::SUCCESS ? std::optional(value) : std::nullopt;
}

/// Reads an integer, with or without quotes around it.
std::optional<std::int64_t> as_integer(simdjson::dom::element number);

/// Converts microseconds to nanoseconds, keeping all the precision that the file has.
std::optional<std::int64_t> as_nanoseconds(simdjson::dom::element microseconds);

}  // namespace userbench
