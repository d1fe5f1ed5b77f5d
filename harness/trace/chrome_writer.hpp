#pragma once

#include "system/files.hpp"
#include "trace/timeline.hpp"

namespace userbench {

/// Writes Chrome's trace format in Kineto's dialect, which Perfetto, chrome://tracing and
/// HolisticTraceAnalysis all read. The file appears whole or not at all.
void write_chrome_trace(const Timeline& timeline, const fs::path& path);

}  // namespace userbench
