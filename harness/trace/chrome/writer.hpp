#pragma once

#include "os/files/files.hpp"
#include "trace/events/timeline.hpp"

namespace userbench {

/// Writes this process's attributed events in Kineto's dialect of Chrome's trace format, with
/// module spans, arrows and a memory track. A name that ends in .gz is compressed.
void write_chrome_trace(const Timeline& timeline, const fs::path& path);

}  // namespace userbench
