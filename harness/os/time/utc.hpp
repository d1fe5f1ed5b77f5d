#pragma once

#include <ctime>
#include <optional>
#include <string>

namespace userbench {

/// Formats a time as in "2026-01-31T02:00:00Z".
std::string iso_utc(std::time_t time);

/// Formats a time as in "20260131020000".
std::string compact_utc(std::time_t time);
std::optional<std::time_t> parse_compact_utc(const std::string& digits);

/// Returns the time in a name such as "metrics-20260131020000".
std::string time_in(const std::string& text);

/// Converts a timestamp to UTC. Google Benchmark's are local, as in "2026-01-31T11:00:00+09:00".
std::string utc_in(const std::string& timestamp);

}  // namespace userbench
