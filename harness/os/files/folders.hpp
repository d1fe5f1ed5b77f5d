#pragma once

#include <vector>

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

/// A scratch folder that a process of its own deletes, even if we are killed.
class SweptFolder : NonCopyable {
 public:
  SweptFolder();
  ~SweptFolder();

  /// It has no link in it.
  [[nodiscard]] const fs::path& path() const { return path_; }

 private:
  ScratchFolder folder_;
  fs::path path_;
  Descriptor lifeline_;
  int sweeper_ = -1;
};

/// Deletes a folder, with any read-only ones in it, and returns whether it has gone.
bool remove_tree(const fs::path& path);

/// Returns the names in a folder that are numbers.
std::vector<int> numbers_in(const fs::path& folder);

/// The user's cache folder, the same one that scripts/userbench chooses; it may not exist yet.
/// Throws an InputError if the environment names none.
fs::path cache_folder();

/// Returns the path from `folder` to `path`, if that is in the folder. It does not follow links.
std::optional<fs::path> relative_inside(const fs::path& path, const fs::path& folder);
bool is_inside_any(const fs::path& path, const std::vector<fs::path>& folders);

}  // namespace userbench
