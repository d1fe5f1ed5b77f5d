#pragma once

#include <string>
#include <vector>

#include "os/files/files.hpp"
#include "trace/events/timeline.hpp"

namespace userbench {

/// Chooses the details to keep, each of which costs time and memory.
struct ReadOptions {
  bool inputs = false;
  bool stacks = false;
};

struct ReadTrace {
  Timeline timeline;
  std::vector<std::string> warnings;
  /// Whether userbench wrote the file.
  bool is_ours = false;
};

/// Reads the spans and allocations of any Chrome trace. It does not call attribute() on them.
ReadTrace read_chrome_trace(const fs::path& file, const ReadOptions& options = {});

}  // namespace userbench
