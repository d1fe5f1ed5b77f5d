#pragma once

#include <string>
#include <vector>

#include "os/files/files.hpp"
#include "trace/events/timeline.hpp"

namespace userbench {

/// What takes time and memory to keep.
struct ReadOptions {
  bool inputs = false;
  bool stacks = false;
};

struct ReadTrace {
  Timeline timeline;
  std::vector<std::string> warnings;
};

/// The spans and allocations of any Chrome trace, not yet attributed.
ReadTrace read_chrome_trace(const fs::path& file, const ReadOptions& options = {});

}  // namespace userbench
