#pragma once

#include "os/files/files.hpp"

namespace userbench {

/// A private temporary folder, which is deleted with this object.
class ScratchFolder {
 public:
  /// Throws an InputError if the folder cannot be made.
  ScratchFolder();
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;
  ~ScratchFolder();

  [[nodiscard]] const fs::path& path() const { return path_; }

 private:
  fs::path path_;
};

}  // namespace userbench
