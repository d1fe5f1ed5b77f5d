#pragma once

#include "run/workers/launch.hpp"
#include "studies/revisions/repository.hpp"

namespace userbench {

/// The user's --build command failed, which may be the fault of that one commit.
class BuildError : public InputError {
 public:
  using InputError::InputError;
};

/// A copy of the repository at one revision, built and kept in the cache folder. What git does not
/// track, such as data and weights, is linked from the working tree once the build is done.
class Checkout : NonCopyable {
 public:
  struct Recipe {
    /// An empty commit stands for the working tree, with its uncommitted changes.
    std::string commit;
    /// A shell command, which runs in the copy of the current folder. It may be empty.
    std::string build;
    /// A copy of the working tree leaves this folder out, as every run changes it.
    fs::path results;
  };

  /// Throws an InputError if it cannot be made, and a CaseStop on a stop signal.
  Checkout(const Repository& repository, const Recipe& recipe);

  [[nodiscard]] const std::string& commit() const { return commit_; }
  [[nodiscard]] const CheckoutPlace& place() const { return place_; }

  /// Returns where the file `path`, which is relative to `folder`, is for this revision.
  [[nodiscard]] fs::path locate(const fs::path& folder, const fs::path& path) const;

 private:
  std::string commit_;
  CheckoutPlace place_;
  Descriptor claim_;
};

}  // namespace userbench
