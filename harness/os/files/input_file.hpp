#pragma once

#include <cstdint>
#include <span>
#include <string>

#include "os/files/files.hpp"

namespace userbench {

/// A file or pipe that a user names, and so may be of any size. What goes wrong is an InputError.
class InputFile {
 public:
  /// `kind` says what the limit is for, such as "a trace".
  InputFile(fs::path path, std::string_view kind, std::uint64_t most_bytes);

  /// Returns how much of `room` it filled, which is all until the file ends.
  std::size_t read(std::span<char> room);
  /// The whole file, as decode_text() gives it.
  std::string read_text();

  void require_within_limit(std::uint64_t bytes) const;

  [[nodiscard]] const fs::path& path() const { return path_; }
  [[nodiscard]] std::uint64_t bytes_read() const { return bytes_read_; }

 private:
  [[noreturn]] void fail_to_read() const;

  fs::path path_;
  std::string kind_;
  std::uint64_t most_bytes_;
  Descriptor file_;
  /// The size is 0 for a pipe.
  std::uint64_t size_ = 0;
  std::uint64_t bytes_read_ = 0;
};

}  // namespace userbench
