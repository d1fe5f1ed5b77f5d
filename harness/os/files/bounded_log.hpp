#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "os/process/secrets.hpp"

namespace userbench {

/// Logs a program's output with secrets hidden. If there is too much, it keeps the start and the
/// end, which is where a crash is explained.
class BoundedLog {
 public:
  /// `fd` must be open for appending. The caller still owns it.
  BoundedLog(int fd, Secrets secrets);

  /// Copies one chunk into the log. Returns false when `source` has nothing to read now.
  bool copy_from(int source);

  /// Writes the text that was held back.
  void close();

 private:
  void append(std::string_view bytes);

  int fd_;
  Secrets secrets_;
  std::uint64_t room_ = 256 << 20;
  std::uint64_t left_out_ = 0;
  /// Text that is held back because it may be the start of a secret.
  std::string undecided_;
  std::string tail_;
};

}  // namespace userbench
