#pragma once

#include <simdjson.h>

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "os/files/files.hpp"

namespace userbench {

/// What they are given lasts only for the call.
struct TraceVisitor {
  /// Returns false for one that makes no sense, which is then counted in a warning. An
  /// InputError that it throws gets the event's file and line.
  std::function<bool(simdjson::dom::object event)> event;
  /// For the document's other members.
  std::function<void(std::string_view key, simdjson::dom::element value)> member;
};

/// Reads a Chrome trace, plain or gzip, in little memory, and as far as it goes. Returns warnings
/// about what was lost. Throws an InputError if it is no trace.
std::vector<std::string> stream_trace(const fs::path& file, const TraceVisitor& visitor);

/// Of an element or of a lookup, unless it is absent or of another type.
template <class Value, class Element>
std::optional<Value> value_of(const Element& element) {
  Value value{};
  return element.get(value) == simdjson::SUCCESS ? std::optional(value) : std::nullopt;
}

/// With or without quotes.
std::optional<std::int64_t> as_integer(simdjson::dom::element number);

/// From microseconds, exactly as far as a double holds them.
std::optional<std::int64_t> as_nanoseconds(simdjson::dom::element microseconds);

}  // namespace userbench
