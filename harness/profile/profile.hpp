#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/json_fwd.hpp"

namespace userbench {

/// The events of one name and input shapes, summed over the profiled steps.
struct ProfileRow {
  std::string name;
  std::int64_t calls = 0;
  double self_us = 0;
  double total_us = 0;
  /// When they were recorded.
  std::optional<std::string> shapes;
};

struct Profile {
  /// Indexes from the process's first step.
  std::vector<int> steps;
  std::vector<ProfileRow> rows;
  std::int64_t events = 0;
  std::int64_t dropped_events = 0;
  /// What recording adds to one event, where that was calibrated.
  std::optional<double> event_cost_ns;

  /// Why the trace is missing, if writing it failed.
  std::string trace_error;

  [[nodiscard]] double self_total_us() const;
  [[nodiscard]] std::optional<double> overhead_us() const;
};

/// One row for each name, whatever the shapes.
std::vector<ProfileRow> rows_by_name(const std::vector<ProfileRow>& rows);

void to_json(Json& json, const Profile& profile);
void from_json(const Json& json, Profile& profile);

}  // namespace userbench
