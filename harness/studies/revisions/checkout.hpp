#pragma once

#include "os/files/folders.hpp"
#include "studies/revisions/repository.hpp"

namespace userbench {

/// A copy of the repository at one revision, built and kept in the cache folder. Nothing writes to
/// it after that, and one that has changed all the same is made anew.
class Checkout : NonCopyable {
 public:
  struct Recipe {
    /// An empty commit stands for the working tree, with its uncommitted changes.
    std::string commit;
    /// A shell command, which runs in the copy of the current folder. It may be empty.
    std::string build;
    /// These folders are left out, as every run changes them.
    std::vector<fs::path> left_out;
    /// The interpreter that --python gave, if any.
    std::string python;
    std::optional<double> build_timeout_s;
  };

  /// Throws an InputError if it cannot be made, and a CaseStop on a stop signal.
  Checkout(const Repository& repository, const Recipe& recipe);

  [[nodiscard]] const fs::path& tree() const { return tree_; }

 private:
  std::optional<SweptFolder> unkept_;
  fs::path tree_;
  Descriptor claim_;
};

/// Gives `tree` the working tree's tracked files as they are now, and a repository of its own.
void copy_tracked_files(const Repository& repository, const fs::path& tree,
                        const std::function<void(const std::string& name)>& copy);

/// Returns the folder of `tree` that stands for the current one.
fs::path current_folder_in(const fs::path& tree, const Repository& repository);

}  // namespace userbench
