#pragma once

#include <optional>
#include <string>

namespace userbench {

/// Splits what arrives on a descriptor, which it does not own, into lines.
class LineReader {
 public:
  explicit LineReader(int fd) : fd_(fd) {}

  /// Returns a whole line that has already arrived.
  std::optional<std::string> take_line();

  /// Blocks until more arrives. It returns false at the end of the stream.
  bool fill();

 private:
  int fd_;
  std::string pending_;
  std::size_t searched_ = 0;
};

}  // namespace userbench
