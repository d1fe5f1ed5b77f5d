#pragma once

#include <string>
#include <vector>

#include "os/files/files.hpp"

namespace userbench {

/// Writes every event of `files` to `output`, on one clock and with each file's processes apart and
/// named after it. With `from_zero`, each file starts at time 0 instead. Returns warnings.
std::vector<std::string> merge_traces(const std::vector<fs::path>& files, const fs::path& output,
                                      bool from_zero);

}  // namespace userbench
