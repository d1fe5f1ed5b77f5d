#include "profile/profile.hpp"

#include <map>

#include "base/json.hpp"

namespace userbench {

double Profile::self_total_us() const {
  double total = 0;
  for (const ProfileRow& row : rows) total += row.self_us;
  return std::round(total * 1e3) / 1e3;  // rows hold whole nanoseconds
}

std::optional<double> Profile::overhead_us() const {
  if (!event_cost_ns) return std::nullopt;
  return static_cast<double>(events) * *event_cost_ns / 1e3;
}

std::vector<ProfileRow> rows_by_name(const std::vector<ProfileRow>& rows) {
  std::vector<ProfileRow> merged;
  std::map<std::string_view, std::size_t> positions;
  for (const ProfileRow& row : rows) {
    const auto [position, is_new] = positions.emplace(row.name, merged.size());
    ProfileRow& sum =
        is_new ? merged.emplace_back(ProfileRow{.name = row.name}) : merged[position->second];
    sum.calls += row.calls;
    sum.self_us += row.self_us;
    sum.total_us += row.total_us;
  }
  return merged;
}

void to_json(Json& json, const Profile& profile) {
  Json rows = Json::array();
  for (const ProfileRow& row : profile.rows) {
    rows.push_back({{"name", row.name},
                    {"calls", row.calls},
                    {"self_us", row.self_us},
                    {"total_us", row.total_us}});
    if (row.shapes) rows.back()["shapes"] = *row.shapes;
  }
  json = {{"steps", profile.steps},
          {"self_total_us", profile.self_total_us()},
          {"events", profile.events},
          {"dropped_events", profile.dropped_events},
          {"event_cost_ns", profile.event_cost_ns},
          {"overhead_us", profile.overhead_us()},
          {"rows", std::move(rows)}};
  if (!profile.trace_error.empty()) json["trace_error"] = profile.trace_error;
}

void from_json(const Json& json, Profile& profile) {
  read_member(json, "steps", profile.steps);
  read_member(json, "trace_error", profile.trace_error);
  read_member(json, "events", profile.events);
  read_member(json, "dropped_events", profile.dropped_events);
  read_member(json, "event_cost_ns", profile.event_cost_ns);
  for (const Json& row : json.at("rows")) {
    profile.rows.push_back({.name = row.at("name"),
                            .calls = row.at("calls"),
                            .self_us = row.at("self_us"),
                            .total_us = row.at("total_us"),
                            .shapes = optional_member<std::string>(row, "shapes")});
  }
}

}  // namespace userbench
