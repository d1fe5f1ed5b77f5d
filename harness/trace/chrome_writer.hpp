#pragma once

#include "system/files.hpp"
#include "trace/timeline.hpp"

namespace userbench {

/// Writes this process's attributed events in Kineto's dialect of Chrome's trace format, with
/// module spans, arrows and a memory track. A name that ends in .gz is compressed.
void write_chrome_trace(const Timeline& timeline, const fs::path& path);

}  // namespace userbench
