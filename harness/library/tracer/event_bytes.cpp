#include "library/tracer/event_bytes.hpp"

namespace userbench {
namespace {

template <class Plain>
void put(std::string& bytes, const Plain& value) {
  bytes.append(reinterpret_cast<const char*>(&value), sizeof value);
}

void put(std::string& bytes, const std::string& text) {
  put(bytes, static_cast<std::uint32_t>(text.size()));
  bytes += text;
}

/// Never reads past the end, as another process may have scribbled on the bytes.
std::string_view take_bytes(std::string_view& bytes, std::size_t count) {
  const std::string_view taken = bytes.substr(0, count);
  bytes.remove_prefix(taken.size());
  return taken;
}

template <class Plain>
Plain take(std::string_view& bytes) {
  Plain value{};
  take_bytes(bytes, sizeof value).copy(reinterpret_cast<char*>(&value), sizeof value);
  return value;
}

std::string take_text(std::string_view& bytes) {
  const auto size = take<std::uint32_t>(bytes);
  return std::string(take_bytes(bytes, size));
}

TraceValue take_value(std::string_view& bytes) {
  const auto alternative = take<std::uint8_t>(bytes);
  if (alternative == TraceValue(false).index()) return take<char>(bytes) != 0;
  if (alternative == TraceValue(std::int64_t{0}).index()) return take<std::int64_t>(bytes);
  if (alternative == TraceValue(0.0).index()) return take<double>(bytes);
  return take_text(bytes);
}

}  // namespace

std::string encode_arguments(const TraceArguments& arguments) {
  std::string bytes;
  for (const auto& [name, value] : arguments) {
    put(bytes, name);
    put(bytes, static_cast<std::uint8_t>(value.index()));
    std::visit([&](const auto& held) { put(bytes, held); }, value);
  }
  return bytes;
}

std::vector<TraceEvent> decode_events(std::string_view bytes) {
  std::vector<TraceEvent> events;
  while (!bytes.empty()) {
    const auto header = take<EventHeader>(bytes);
    TraceEvent& event =
        events.emplace_back(static_cast<TraceEvent::Kind>(header.kind),
                            std::string(take_bytes(bytes, header.name_bytes)), header.start_ns,
                            header.end_ns, header.origin.process, header.origin.thread);
    for (std::string_view arguments = take_bytes(bytes, header.argument_bytes);
         !arguments.empty();) {
      std::string name = take_text(arguments);
      event.arguments.emplace_back(std::move(name), take_value(arguments));
    }
  }
  return events;
}

}  // namespace userbench
