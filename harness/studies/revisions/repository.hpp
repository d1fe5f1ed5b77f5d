#pragma once

#include "os/input/value.hpp"
#include "os/process/process.hpp"

namespace userbench {

/// Returns the first characters of a commit's hash, which are enough to name it.
std::string short_hash(const std::string& commit);

/// A git repository with a working tree. Nothing here writes to it. Commits are whole hashes.
class Repository {
 public:
  /// Finds the one that holds the current folder, or throws an InputError.
  static Repository of_current_folder();
  /// Does the same, but where git has no commit, this takes the current folder for a repository
  /// that tracks nothing. Only root() and untracked() then work.
  static Repository or_current_folder();
  /// `root` must be the top of a working tree.
  explicit Repository(const fs::path& root);

  [[nodiscard]] const fs::path& root() const { return root_; }
  [[nodiscard]] bool has_git() const { return !git_folder_.empty(); }

  /// Returns the commit that a branch, tag or the like names, or throws an InputError.
  [[nodiscard]] std::string resolve(const Value& revision) const;
  [[nodiscard]] std::optional<std::string> find_commit(const std::string& revision) const;
  [[nodiscard]] std::string subject(const std::string& commit) const;
  [[nodiscard]] std::vector<std::string> parents(const std::string& commit) const;
  [[nodiscard]] std::optional<std::string> common_ancestor(const std::string& first,
                                                           const std::string& second) const;
  /// Returns the commits from `first` to `last`, each a parent of the next, keeping to first
  /// parents where it can. There are none if `last` does not descend from `first`.
  [[nodiscard]] std::vector<std::string> line_between(const std::string& first,
                                                      const std::string& last) const;

  /// Returns the commit up to `last` whose message says that it reverts `commit`, if there is one.
  [[nodiscard]] std::optional<std::string> revert_of(const std::string& commit,
                                                     const std::string& last) const;

  /// Whether a text file of the commit has those words, apart from its documents. An empty commit
  /// stands for the working tree.
  [[nodiscard]] bool mentions(const std::string& words, const std::string& commit) const;
  /// Returns the paths of the submodules that the working tree has, with those inside them.
  [[nodiscard]] std::vector<fs::path> submodules() const;
  /// Returns the files and whole folders that git does not track, in submodules too.
  [[nodiscard]] std::vector<std::string> untracked() const;
  [[nodiscard]] std::vector<std::string> without_ignored(std::vector<std::string> names) const;

  /// Returns what the git command prints, or throws an InputError with git's own message.
  [[nodiscard]] std::string git(const std::vector<std::string>& arguments,
                                const Variables& variables = {}) const;

  /// Returns the entries that a command such as ls-files lists.
  [[nodiscard]] std::vector<std::string> files(std::vector<std::string> arguments) const;

 private:
  Repository() : root_(fs::current_path()) {}

  [[nodiscard]] ProgramOutput run(const std::vector<std::string>& arguments,
                                  const Variables& variables = {},
                                  std::string_view input = {}) const;

  fs::path root_;
  std::string git_folder_;
};

}  // namespace userbench
