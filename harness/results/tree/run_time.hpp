#pragma once

#include <string>

// When a run began, as the digits of SavedRun::time. Empty where the text has no time.
namespace userbench {

/// Of a name such as "metrics-20260131020000".
std::string time_in(const std::string& text);

/// Of a timestamp. Google Benchmark's are local, as in "2026-01-31T11:00:00+09:00".
std::string utc_in(const std::string& timestamp);

}  // namespace userbench
