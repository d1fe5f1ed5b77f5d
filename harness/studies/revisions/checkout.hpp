#pragma once

#include <set>

#include "run/workers/launch.hpp"
#include "studies/revisions/repository.hpp"

namespace userbench {

/// A copy of the repository at one revision, built and kept in the cache folder. What git does not
/// track, such as data and weights, is borrowed from the working tree once the build is done.
class Checkout : NonCopyable {
 public:
  struct Recipe {
    /// An empty commit stands for the working tree, with its uncommitted changes.
    std::string commit;
    /// A shell command, which runs in the copy of the current folder. It may be empty.
    std::string build;
    /// This folder is left out, as every run changes it.
    fs::path results;
  };

  /// Throws an InputError if it cannot be made, and a CaseStop on a stop signal.
  Checkout(const Repository& repository, const Recipe& recipe);

  [[nodiscard]] const std::string& commit() const { return commit_; }
  [[nodiscard]] const CheckoutPlace& place() const { return place_; }

  /// Returns where the file `path`, which is relative to `folder`, is for this revision.
  [[nodiscard]] fs::path locate(const fs::path& folder, const fs::path& path) const;

  /// The untracked files and folders that it has from the working tree, by their paths in it.
  [[nodiscard]] const std::set<std::string>& borrowed() const { return borrowed_; }
  [[nodiscard]] bool is_borrowed(fs::path name) const;

 private:
  std::string commit_;
  CheckoutPlace place_;
  std::set<std::string> borrowed_;
  Descriptor claim_;
};

}  // namespace userbench
