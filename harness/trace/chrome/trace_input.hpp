#pragma once

#include <zlib.h>

#include <span>
#include <string>

#include "base/non_copyable.hpp"
#include "os/files/input_file.hpp"

namespace userbench {

/// Reads the bytes of a trace, plain or gzip, from a file or a pipe. Throws an InputError if the
/// trace is too large, or if its gzip expands too much.
class TraceInput : NonCopyable {
 public:
  explicit TraceInput(const fs::path& path);
  ~TraceInput();

  /// Returns how much of `room` it filled, which is all until the trace ends.
  std::size_t read(std::span<char> room);

  /// Whether the trace's gzip data is cut off or corrupt.
  [[nodiscard]] bool is_damaged() const { return is_damaged_; }

 private:
  bool refill();
  std::size_t unpack(std::span<char> room);

  InputFile file_;
  std::string buffer_;
  /// The part of the buffer that is not used yet.
  std::span<char> waiting_;
  bool is_gzip_ = false;
  z_stream gzip_{};
  std::uint64_t unpacked_bytes_ = 0;
  bool has_whole_member_ = false;
  bool has_ended_ = false;
  bool is_damaged_ = false;
};

}  // namespace userbench
