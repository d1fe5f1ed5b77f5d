#pragma once

#include <zlib.h>

#include <memory>
#include <string>

#include "os/files/files.hpp"

namespace userbench {

/// A large file that appears whole or not at all, compressed if its name ends in .gz.
class TraceFile {
 public:
  explicit TraceFile(const fs::path& path);

  /// Append to this buffer, and call spill() now and then to write it out.
  std::string& text() { return text_; }
  void spill();
  void commit();

 private:
  struct EndDeflate {
    void operator()(z_stream* stream) const;
  };

  void write_text(bool is_last);

  AtomicFile file_;
  std::string text_;
  std::unique_ptr<z_stream, EndDeflate> gzip_;
};

}  // namespace userbench
