#pragma once

#include "base/non_copyable.hpp"
#include "os/files/files.hpp"

namespace userbench {

/// A private temporary folder, which is deleted with this object.
class ScratchFolder : NonCopyable {
 public:
  /// Throws an InputError if the folder cannot be made.
  ScratchFolder();
  ~ScratchFolder();

  [[nodiscard]] const fs::path& path() const { return path_; }

 private:
  fs::path path_;
};

/// The user's cache folder, the same one that scripts/userbench chooses; it may not exist yet.
/// Throws an InputError if the environment names none.
fs::path cache_folder();

/// Returns the path from `folder` to `path`, if that is in the folder. It does not follow links.
std::optional<fs::path> relative_inside(const fs::path& path, const fs::path& folder);

}  // namespace userbench
