#pragma once

#include <string>

#include "os/files/files.hpp"

// The protocol between a CountingProcess and serve_counts(). A byte on the request descriptor asks
// for a count, and the reply is the wait status of the process that counted. The rest is in files.
namespace userbench::counting {

inline constexpr int kFolderDescriptor = 5;

/// The counted process names the folder by its descriptor. The allocator's work depends on all that
/// was allocated before, so even the length of a path must be the same from run to run.
inline fs::path shared_file(const std::string& name) {
  return "/proc/thread-self/fd/" + std::to_string(kFolderDescriptor) + '/' + name;
}

inline constexpr const char* kRequestFile = "request.json";
inline constexpr const char* kReplyFile = "reply.json";
/// Callgrind adds ".1" for the first repeat, and so on.
inline constexpr const char* kDumpFile = "callgrind.out";

}  // namespace userbench::counting
