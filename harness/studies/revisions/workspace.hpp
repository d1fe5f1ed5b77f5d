#pragma once

#include <set>

#include "run/workers/launch.hpp"
#include "studies/revisions/checkout.hpp"

namespace userbench {

/// Returns the folders that userbench itself writes to, which a workspace leaves out.
std::vector<fs::path> own_folders(const fs::path& results);

/// Where one side of a comparison runs: a revision's files, the working tree's untracked ones, and
/// a disposable layer that takes all that the side writes to either. The layer is an overlay where
/// the kernel allows one. Elsewhere it is a copy, in which large files are links that cannot be
/// written.
class Workspace : NonCopyable {
 public:
  /// With `in_place`, nothing is protected but the checkout. This throws as a Checkout does.
  Workspace(const Repository& repository, const Checkout::Recipe& recipe, bool in_place);

  [[nodiscard]] const Repository& repository() const { return repository_; }
  /// It is empty for the working tree.
  [[nodiscard]] const std::string& commit() const { return commit_; }
  [[nodiscard]] const WorkspacePlace& place() const { return place_; }
  /// The variables that its processes need.
  [[nodiscard]] const Variables& variables() const { return variables_; }
  /// The revision's own files, as they were before anything ran.
  [[nodiscard]] const fs::path& files() const {
    return checkout_ ? checkout_->tree() : repository_.root();
  }

  /// Returns where the file `path`, which is relative to `folder`, is for this revision.
  [[nodiscard]] fs::path locate(const fs::path& folder, const fs::path& path) const;

  /// The untracked files and folders that it has from the working tree, by their paths in it.
  [[nodiscard]] const std::set<std::string>& borrowed() const { return borrowed_; }
  [[nodiscard]] bool is_borrowed(const fs::path& name) const;

 private:
  void choose_borrowed(const std::vector<fs::path>& left_out);
  void borrow_into(const fs::path& folder, bool only_links);
  bool try_overlays();
  void make_copy(bool in_place);
  void copy_or_link(const fs::path& from, const fs::path& to);
  [[nodiscard]] std::vector<fs::path> protected_folders() const;

  Repository repository_;
  std::string commit_;
  std::optional<Checkout> checkout_;
  SweptFolder layer_;
  std::optional<OverlaidView> view_;
  WorkspacePlace place_;
  Variables variables_;
  std::set<std::string> borrowed_;
  /// The borrowed names that a side finds only as links to the user's own.
  std::set<std::string> linked_;
  /// The first file or folder that was too large to copy.
  std::optional<fs::path> too_large_;
};

}  // namespace userbench
