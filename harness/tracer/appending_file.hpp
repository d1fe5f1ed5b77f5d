#pragma once

#include <cstdint>

#include "system/files.hpp"
#include "userbench/tracer.hpp"

namespace userbench {

/// A Chrome trace that grows. Each write replaces only the few bytes that close the document.
class AppendingFile : public TraceWriter {
 public:
  enum class Old : std::uint8_t { kReplace, kContinue };

  /// To continue a file that a kill cut off, it drops the last, partial event.
  AppendingFile(fs::path path, Old old);

  void write(std::span<const TraceEvent> events, std::int64_t dropped) override;

  /// Where its last event ends.
  [[nodiscard]] std::int64_t length() const { return length_; }

 private:
  void find_end();
  [[nodiscard]] bool write_at_end(const std::string& text) const;

  fs::path path_;
  Descriptor file_;
  std::int64_t length_ = 0;
  /// From this boot's clock to the file's.
  std::int64_t shift_ns_ = 0;
};

/// What to add to a time of the boot that began at the first Unix time, for that of the second.
std::int64_t clock_shift_ns(std::int64_t from_boot_ns, std::int64_t to_boot_ns);

}  // namespace userbench
