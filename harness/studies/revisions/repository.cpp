#include "studies/revisions/repository.hpp"

#include <cstdlib>
#include <regex>
#include <set>

#include "base/errors.hpp"
#include "base/sequences.hpp"
#include "base/text.hpp"

namespace userbench {
namespace {

std::string output_of(const ProgramOutput& git, const std::string& what_failed) {
  if (git.succeeded) return git.out;
  throw InputError(printable(what_failed + ": " + join(split(git.errors, '\n'), " ")));
}

void require_recent_git() {
  const std::string said(trim(capture_output({"git", "version"}).value_or("")));
  std::smatch numbers;
  if (std::regex_search(said, numbers, std::regex(R"((\d+)\.(\d+))")) &&
      std::pair(std::stoi(numbers[1]), std::stoi(numbers[2])) < std::pair(2, 30))
    throw InputError("comparing revisions needs git 2.30 or later, and this is {}", said);
}

}  // namespace

std::string short_hash(const std::string& commit) { return commit.substr(0, 9); }

Repository Repository::of_current_folder() {
  // A git hook sets these. A build that inherited them would work on the user's own index.
  for (const char* name : {"GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE"}) unsetenv(name);
  require_recent_git();
  return Repository(output_of(run_program({"git", "rev-parse", "--show-toplevel"}),
                              "comparing revisions needs a git repository; run this in one"));
}

Repository Repository::or_current_folder() {
  return capture_output({"git", "rev-parse", "--verify", "HEAD"}) ? of_current_folder()
                                                                  : Repository();
}

Repository::Repository(const fs::path& root)
    : root_(fs::canonical(root)),
      git_folder_(output_of(run_program({"git", "-C", root, "rev-parse", "--absolute-git-dir"}),
                            root.string())) {}

ProgramOutput Repository::run(const std::vector<std::string>& arguments, const Variables& variables,
                              std::string_view input) const {
  // Each of these would run the user's programs, or leave files in their repository.
  std::vector<std::string> command{"git", "-C", root_, "--git-dir", git_folder_};
  for (const char* setting :
       {"core.hooksPath=/dev/null", "core.fsmonitor=false", "core.splitIndex=false"})
    command += {"-c", setting};
  return run_program(command += arguments, input, variables);
}

std::string Repository::git(const std::vector<std::string>& arguments,
                            const Variables& variables) const {
  return output_of(run(arguments, variables), "git failed");
}

std::vector<std::string> Repository::files(std::vector<std::string> arguments) const {
  return split(git(arguments += {"-z"}), '\0');
}

bool Repository::mentions(const std::string& words, const std::string& commit) const {
  return run({"grep", "-qIF", "-e", words, commit.empty() ? "--untracked" : commit, "--", ":!*.md"})
      .succeeded;
}

std::vector<fs::path> Repository::submodules() const {
  std::vector<fs::path> folders;
  if (!fs::exists(root_ / ".gitmodules")) return folders;
  const ProgramOutput listed =
      run({"config", "-z", "-f", ".gitmodules", "--get-regexp", "[.]path$"});
  for (const std::string& entry : split(listed.out, '\0')) {
    const fs::path folder = fs::path(entry.substr(entry.find('\n') + 1)).lexically_normal();
    if (!fs::exists(root_ / folder / ".git") || fs::equivalent(root_ / folder, root_)) continue;
    folders.push_back(folder);
    for (const fs::path& inner : Repository(root_ / folder).submodules())
      folders.push_back(folder / inner);
  }
  return folders;
}

std::vector<std::string> Repository::untracked() const {
  std::vector<std::string> names;
  if (!has_git()) {
    for (const fs::directory_entry& entry : fs::directory_iterator(root_))
      names.push_back(entry.path().filename());
    return names;
  }
  const auto add = [&](const Repository& owner, const fs::path& folder) {
    for (std::string& name :
         owner.files({"ls-files", "--others", "--directory", "--no-empty-directory"})) {
      if (name.ends_with('/')) name.pop_back();
      names.push_back(folder / name);
    }
  };
  add(*this, "");
  for (const fs::path& folder : submodules()) add(Repository(root_ / folder), folder);
  return names;
}

std::vector<std::string> Repository::without_ignored(std::vector<std::string> names) const {
  const std::vector<std::string> listed = split(
      run({"check-ignore", "--no-index", "--stdin", "-z"}, {}, join(names, {"\0", 1})).out, '\0');
  const std::set ignored(listed.begin(), listed.end());
  std::erase_if(names, [&](const std::string& name) { return ignored.contains(name); });
  return names;
}

std::optional<std::string> Repository::revert_of(const std::string& commit,
                                                 const std::string& last) const {
  // With --reference, git gives only the start of the hash.
  constexpr std::size_t kShortestHash = 7;
  const std::string revert =
      git({"rev-list", "-1", "--grep=This reverts commit " + commit.substr(0, kShortestHash),
           commit + ".." + last, "--"});
  return revert.empty() ? std::nullopt : std::optional(revert);
}

std::optional<std::string> Repository::find_commit(const std::string& revision) const {
  // Peeling comes second, as it would become part of the pattern in a revision such as ":/text".
  const ProgramOutput object = run({"rev-parse", "--verify", "--end-of-options", revision});
  if (!object.succeeded) return std::nullopt;
  const ProgramOutput commit = run({"rev-parse", "--verify", object.out + "^{commit}"});
  return commit.succeeded && !commit.out.starts_with('^') ? std::optional(commit.out)
                                                          : std::nullopt;
}

std::string Repository::resolve(const Value& revision) const {
  if (const std::optional<std::string> commit = find_commit(revision.text)) return *commit;
  const std::vector<std::string> names =
      split(git({"for-each-ref", "--format=%(refname:short)"}), '\n');
  std::string advice = "name a branch, a tag or a commit";
  if (git({"rev-parse", "--is-shallow-repository"}) == "true")
    advice = "this clone is shallow, so run 'git fetch --unshallow'";
  if (const std::optional<std::string> meant = nearest(revision.text, names))
    advice = fmt::format("did you mean '{}'?", *meant);
  if (has_item(names, "origin/" + revision.text))
    advice = fmt::format("did you mean 'origin/{}'?", revision.text);
  revision.fail("git knows no commit '{}'; {}", revision.text, advice);
}

std::string Repository::subject(const std::string& commit) const {
  return git({"log", "-1", "--no-show-signature", "--format=%s", commit, "--"});
}

std::vector<std::string> Repository::parents(const std::string& commit) const {
  return split(git({"rev-parse", commit + "^@"}), '\n');
}

std::optional<std::string> Repository::common_ancestor(const std::string& first,
                                                       const std::string& second) const {
  const ProgramOutput ancestor = run({"merge-base", first, second});
  return ancestor.succeeded ? std::optional(ancestor.out) : std::nullopt;
}

std::vector<std::string> Repository::line_between(const std::string& first,
                                                  const std::string& last) const {
  std::map<std::string, std::vector<std::string>> parents_of;
  for (const std::string& line : split(git({"rev-list", "--ancestry-path", "--parents",
                                            fmt::format("{}..{}", first, last), "--"}),
                                       '\n')) {
    const std::vector<std::string> hashes = split(line, ' ');
    parents_of[hashes.front()].assign(hashes.begin() + 1, hashes.end());
  }
  if (first != last && !parents_of.contains(last)) return {};
  std::vector<std::string> line{last};
  while (line.back() != first) {
    line.push_back(*std::ranges::find_if(
        parents_of.at(line.back()),
        [&](const std::string& parent) { return parent == first || parents_of.contains(parent); }));
  }
  std::ranges::reverse(line);
  return line;
}

}  // namespace userbench
