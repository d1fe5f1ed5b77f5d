#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "os/process/secrets.hpp"

namespace userbench {

/// A program's output without secrets. Of a flood it keeps the start, and the end, where a crash is
/// explained.
class BoundedLog {
 public:
  /// `fd` is open for appending, and stays the caller's.
  BoundedLog(int fd, Secrets secrets);

  /// False when `source` has nothing now.
  bool copy_from(int source);

  /// Writes what it has held back.
  void close();

 private:
  void append(std::string_view bytes);

  int fd_;
  Secrets secrets_;
  std::uint64_t room_ = 256 << 20;
  std::uint64_t left_out_ = 0;
  /// May be the start of a secret.
  std::string undecided_;
  std::string tail_;
};

}  // namespace userbench
