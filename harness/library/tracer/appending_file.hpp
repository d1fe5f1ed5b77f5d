#pragma once

#include <cstdint>

#include "os/files/files.hpp"
#include "userbench/tracer.hpp"

namespace userbench {

/// A Chrome trace that grows. Each write replaces only the few bytes that close the document.
class AppendingFile : public TraceWriter {
 public:
  explicit AppendingFile(fs::path path) : path_(std::move(path)) {}

  /// Appends after the last whole event of an existing file. Without this call, the first write
  /// replaces the file.
  void continue_existing();

  /// Whether the next write starts the file afresh, as it does if the file was removed or cut.
  [[nodiscard]] bool is_new() const;

  void write(std::span<const TraceEvent> events, std::int64_t dropped) override;

 private:
  fs::path path_;
  /// The offset at which the file's last event ends.
  std::int64_t length_ = 0;
  /// Adding this converts a time from this boot's clock to the file's.
  std::int64_t shift_ns_ = 0;
};

/// The offset from one boot's monotonic clock to another's, given the Unix time of each boot.
std::int64_t clock_shift_ns(std::int64_t from_boot_ns, std::int64_t to_boot_ns);

}  // namespace userbench
