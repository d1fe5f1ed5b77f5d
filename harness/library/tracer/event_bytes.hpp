#pragma once

#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>
#include <vector>

#include "library/tracer/identity.hpp"
#include "userbench/tracer.hpp"

// In shared memory, an event is this header, then its name, and then its arguments.
namespace userbench {

struct EventHeader {
  std::int64_t start_ns;
  std::int64_t end_ns;
  ThreadIdentity origin;
  std::uint32_t name_bytes;
  std::uint32_t argument_bytes : 24;
  std::uint32_t kind : 8;
};

std::string encode_arguments(const TraceArguments& arguments);

inline std::size_t encoded_size(const TraceEvent& event, std::string_view arguments) {
  return sizeof(EventHeader) + event.name.size() + arguments.size();
}

inline void encode_event(const TraceEvent& event, ThreadIdentity origin, std::string_view arguments,
                         char* place) {
  constexpr std::size_t kArgumentBytesMask = 0xffffff;
  const EventHeader header{event.start_ns,
                           event.end_ns,
                           origin,
                           static_cast<std::uint32_t>(event.name.size()),
                           static_cast<std::uint32_t>(arguments.size() & kArgumentBytesMask),
                           static_cast<std::uint8_t>(event.kind)};
  std::memcpy(place, &header, sizeof header);
  place += sizeof header;
  arguments.copy(place + event.name.copy(place, event.name.size()), arguments.size());
}

/// Decodes any number of events that lie one after the other.
std::vector<TraceEvent> decode_events(std::string_view bytes);

}  // namespace userbench
