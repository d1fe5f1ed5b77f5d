#pragma once

#include <cstdint>

#include "os/files/files.hpp"
#include "userbench/tracer.hpp"

namespace userbench {

/// A Chrome trace that grows. Each write replaces only the few bytes that close the document.
class AppendingFile : public TraceWriter {
 public:
  explicit AppendingFile(fs::path path) : path_(std::move(path)) {}

  /// Goes on from the last whole event of the file that is there, which would otherwise be
  /// replaced.
  void continue_existing();

  /// Whether the next write starts the file, as it does again if that has been removed or cut.
  [[nodiscard]] bool is_new() const;

  void write(std::span<const TraceEvent> events, std::int64_t dropped) override;

 private:
  fs::path path_;
  /// Where its last event ends.
  std::int64_t length_ = 0;
  /// From this boot's clock to the file's.
  std::int64_t shift_ns_ = 0;
};

/// What to add to a time of the boot that began at the first Unix time, for that of the second.
std::int64_t clock_shift_ns(std::int64_t from_boot_ns, std::int64_t to_boot_ns);

}  // namespace userbench
