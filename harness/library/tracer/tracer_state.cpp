#include "library/tracer/tracer_state.hpp"

#include <limits>
#include <stdexcept>

#include "base/json.hpp"
#include "library/tracer/appending_file.hpp"
#include "os/time/ticks.hpp"

namespace userbench {
namespace {

constexpr int kStateVersion = 1;

Json event_json(const TraceEvent& event) {
  Json arguments = Json::array();
  for (const auto& [name, value] : event.arguments)
    arguments.push_back(
        Json::array({name, std::visit([](const auto& held) { return Json(held); }, value)}));
  return Json::array({event.kind, event.name, event.start_ns, event.end_ns, event.process,
                      event.thread, arguments});
}

TraceValue parse_value(const Json& json) {
  if (json.is_boolean()) return json.get<bool>();
  if (json.is_number_integer()) return json.get<std::int64_t>();
  if (json.is_string()) return json.get<std::string>();
  return json.is_null() ? std::numeric_limits<double>::quiet_NaN() : json.get<double>();
}

TraceEvent parse_event(const Json& json, std::int64_t shift_ns) {
  TraceEvent event{json.at(0), json.at(1), json.at(2), json.at(3), json.at(4), json.at(5)};
  event.start_ns += shift_ns;
  event.end_ns += shift_ns;
  for (const Json& argument : json.at(6))
    event.arguments.emplace_back(argument.at(0), parse_value(argument.at(1)));
  return event;
}

}  // namespace

std::string serialize_state(const TracerState& state) {
  Json events = Json::array();
  for (const TraceEvent& event : state.events) events.push_back(event_json(event));
  return dump_line({{"schema_version", kStateVersion},
                    {"boot_ns", boot_unix_time_ns()},
                    {"enabled", state.enabled},
                    {"max_events", state.max_events},
                    {"counted_events", state.counted_events},
                    {"dropped_events", state.dropped_events},
                    {"file", state.file},

                    {"events", std::move(events)}});
}

TracerState parse_state(const std::string& text) try {
  const Json json = Json::parse(text);
  if (json.at("schema_version").get<double>() > kStateVersion)
    throw std::invalid_argument("this tracer state is from a newer userbench; upgrade it");
  TracerState state{json.at("enabled"), json.at("max_events"), json.at("counted_events"),
                    json.at("dropped_events"), json.at("file")};
  const std::int64_t shift_ns = clock_shift_ns(json.at("boot_ns"), boot_unix_time_ns());
  for (const Json& event : json.at("events")) state.events.push_back(parse_event(event, shift_ns));
  return state;
} catch (const Json::exception& error) {
  throw std::invalid_argument("not what ChromeTracer::state() gave: " + describe_json_error(error));
}

}  // namespace userbench
