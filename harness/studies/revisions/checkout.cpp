#include "studies/revisions/checkout.hpp"

#include <sys/stat.h>

#include "base/errors.hpp"
#include "base/sequences.hpp"
#include "base/shell.hpp"
#include "base/text.hpp"
#include "os/console.hpp"
#include "os/files/content_hash.hpp"
#include "os/files/locks.hpp"
#include "os/process/caretaker.hpp"
#include "run/case_stop.hpp"

namespace userbench {
namespace {

/// A bisection of a thousand commits needs about this many.
constexpr std::size_t kMostCheckouts = 16;
/// A larger file that git does not track is taken for data, which a build does not need.
constexpr std::uintmax_t kLargestUntrackedSource = 10 << 20;

/// Returns the untracked files that a commit of all the working tree's changes would hold.
std::vector<std::string> new_files(const Repository& repository,
                                   const std::vector<fs::path>& left_out) {
  std::vector<std::string> files = repository.files({"ls-files", "--others", "--exclude-standard"});
  std::erase_if(files, [&](const std::string& file) {
    const fs::path path = repository.root() / file;
    return !fs::is_regular_file(path) || fs::file_size(path) > kLargestUntrackedSource ||
           is_inside_any(path, left_out);
  });
  return files;
}

std::vector<std::string> tracked_files(const Repository& repository) {
  std::vector<std::string> files = repository.files({"ls-files", "--recurse-submodules"});
  // A file with a merge conflict is listed for each of its versions.
  files.erase(std::ranges::unique(files).begin(), files.end());
  return files;
}

/// A submodule that the user has not fetched stays empty, and that copy must not serve afterwards.
std::string describe_submodules(const Repository& repository) {
  std::string text;
  for (const fs::path& folder : repository.submodules()) text += folder.string() + '\n';
  return text;
}

/// Returns the content of the files outside the revision that a command names, such as its script.
std::string scripts_of(const std::string& command) {
  constexpr std::uintmax_t kLargestScript = 1 << 20;
  std::string text;
  for (const std::string& word : split_words(command).value_or(std::vector<std::string>{})) {
    const fs::path file = without_tilde(word);
    std::error_code absent;
    if (!file.is_absolute() || !fs::is_regular_file(file, absent) ||
        command.find("> " + word) != std::string::npos)
      continue;
    text +=
        fs::file_size(file) > kLargestScript ? file_stamp(file) : try_read_file(file).value_or("");
  }
  return text;
}

/// A build that reads the user's own tree may take anything from there, even a secret.
bool reads_working_tree(const Repository& repository, const Checkout::Recipe& recipe) {
  const std::string name = "USERBENCH_REPOSITORY";
  if (recipe.build.empty()) return false;
  return (recipe.build + scripts_of(recipe.build)).find(name) != std::string::npos ||
         repository.mentions(name, recipe.commit);
}

/// Returns all that may decide what a build makes, beside its sources.
std::string describe_build(const Checkout::Recipe& recipe) {
  // These tell one shell, login or CI job from the next.
  constexpr std::array kPassing{"_",
                                "OLDPWD",
                                "SHLVL",
                                "TERM*",
                                "COLUMNS",
                                "LINES",
                                "DISPLAY",
                                "WINDOWID",
                                "TMUX*",
                                "SSH_*",
                                "XDG_SESSION_*",
                                "DBUS_*",
                                "VSCODE_*",
                                "GITHUB_*",
                                "GH_TOKEN",
                                "RUNNER_*",
                                "ACTIONS_*",
                                "CI_*",
                                "PULL_REQUEST",
                                "INVOCATION_ID",
                                "JOURNAL_STREAM",
                                "SLURM_*"};
  constexpr const char* kToolVersions =
      R"(for tool in "${CC:-cc}" "${CXX:-c++}" nvcc; do $tool --version; done
         for python in python python3 "$1" "$1/bin/python"; do
           "$python" -c 'import importlib.metadata as m, sys; print(sys.version, m.version("torch"))'
         done)";
  const auto is_passing = [&](const std::string& name) {
    return std::ranges::any_of(kPassing,
                               [&](const char* glob) { return matches_glob(glob, name); });
  };
  if (recipe.build.empty()) return "";
  std::string text =
      join({recipe.build, scripts_of(recipe.build), fs::current_path(), file_stamp(program_path()),
            run_program({"sh", "-c", kToolVersions, "sh", recipe.python}).out},
           "\n");
  for (const auto& [name, value] : environment_variables()) {
    const bool is_named = recipe.build.find('$' + name) != std::string::npos ||
                          recipe.build.find("${" + name) != std::string::npos;
    if (is_named || !is_passing(name)) text += fmt::format("\n{}={}", name, value);
  }
  return text;
}

/// Returns a text that changes with any file of the tree, and survives an archive of it.
std::string seal_of(const fs::path& tree) {
  std::uint64_t sum = 0;
  std::error_code absent;
  for (fs::recursive_directory_iterator walk(tree, absent); walk != end(walk);
       walk.increment(absent)) {
    struct stat facts{};
    if (lstat(walk->path().c_str(), &facts) != 0 || S_ISDIR(facts.st_mode)) continue;
    sum += std::hash<std::string>{}(fmt::format("{} {} {} {}.{}", walk->path().native(),
                                                facts.st_mode, facts.st_size, facts.st_mtim.tv_sec,
                                                facts.st_mtim.tv_nsec));
  }
  return fmt::to_string(sum);
}

/// If `name` in the copy is a relative link that leaves it, this leads it to the real target.
void mend_outward_link(const Repository& repository, const fs::path& tree, const fs::path& name) {
  if (!fs::is_symlink(tree / name)) return;
  const fs::path target = (name.parent_path() / fs::read_symlink(tree / name)).lexically_normal();
  if (*target.begin() != "..") return;
  fs::remove(tree / name);
  fs::create_symlink((repository.root() / target).lexically_normal(), tree / name);
}

/// Makes a repository at `commit` that shares the user's objects, as a build may ask git where it
/// is.
void make_clone(const Repository& repository, const std::string& commit, const fs::path& tree,
                bool with_files) {
  // git has just accepted the repository's owner, and a clone would ask again under another path.
  const ProgramOutput clone =
      run_program({"git", "-c", "safe.directory=*", "clone", "--shared", "--no-checkout",
                   "--template=", "--upload-pack=git -c 'safe.directory=*' upload-pack",
                   repository.root(), tree});
  if (!clone.succeeded)
    throw InputError(printable("git failed: " + join(split(clone.errors, '\n'), " ")));
  write_file(tree / ".git/HEAD", commit + '\n');
  // The user's own repository writes the files, since it has their filters, such as Git LFS.
  std::ignore =
      repository.git({"--work-tree", tree, "-c", "core.sparseCheckout=false", "read-tree",
                      "--reset", with_files ? "-u" : "-i", "--no-recurse-submodules", commit},
                     {{"GIT_INDEX_FILE", tree / ".git/index"}});
}

void check_out(const Repository& repository, const std::string& commit, const fs::path& tree) {
  make_clone(repository, commit, tree, true);
  constexpr std::string_view kLink = "120000 ";
  constexpr std::string_view kSubmodule = "160000 commit ";
  for (const std::string& entry : repository.files({"ls-tree", "-r", commit})) {
    const std::string path = entry.substr(entry.find('\t') + 1);
    if (entry.starts_with(kLink)) mend_outward_link(repository, tree, path);
    if (!entry.starts_with(kSubmodule) || !fs::exists(repository.root() / path / ".git")) continue;
    const Repository submodule(repository.root() / path);
    const std::string wanted = entry.substr(kSubmodule.size(), commit.size());
    if (!submodule.find_commit(wanted))
      throw InputError("the submodule {0} lacks commit {1}; run 'git -C {0} fetch origin {1}'",
                       printable(fs::proximate(submodule.root()).string()), wanted);
    check_out(submodule, wanted, tree / path);
  }
}

void copy_working_tree(const Repository& repository, const std::vector<std::string>& untracked,
                       const fs::path& tree) {
  const auto copy = [&](const std::string& file) {
    create_folders((tree / file).parent_path());
    fs::copy(repository.root() / file, tree / file,
             fs::copy_options::copy_symlinks | fs::copy_options::skip_existing);
  };
  copy_tracked_files(repository, tree, copy);
  std::ranges::for_each(untracked, copy);
}

void build(const Checkout::Recipe& recipe, const Repository& repository, const fs::path& folder,
           const fs::path& log) {
  const SweptFolder scratch;
  const std::vector real{log.parent_path(), scratch.path()};
  const auto view = OverlaidView::make({{repository.root(), scratch.path() / "own"}}, real);
  Caretaker caretaker(log, Secrets({}));
  ChildProcess shell(caretaker.tended(
      {.arguments = {"sh", "-c", recipe.build},
       .variables = {{"PWD", folder},
                     {"USERBENCH_REPOSITORY", repository.root()},
                     {"TMPDIR", scratch.path()}},
       .folder = folder,
       .confinement = view ? view->confinement()
                           : write_protection({repository.root()}, real).value_or(Confinement{})}));
  caretaker.watch_group(shell.pid());
  const Clock::time_point limit =
      Clock::now() +
      (recipe.build_timeout_s ? to_duration(*recipe.build_timeout_s) : std::chrono::weeks(1));
  const ExitStatus status = shell.finish(limit);
  const bool is_overdue = Clock::now() >= limit;
  caretaker.finish();
  CaseDeadline(std::nullopt).check(Clock::now());
  if (status.code == 0 && status.signal == 0) return;
  if (is_overdue) {
    throw InputError("--build was not finished after {:g} s; raise --timeout, or see {}",
                     recipe.build_timeout_s.value_or(0), log.string());
  }
  const std::vector<std::string> lines = split(read_file(log), '\n');
  throw InputError(printable(fmt::format("--build failed; {} ends with: {}", log.string(),
                                         lines.empty() ? "nothing" : lines.back())));
}

void remove_least_used(const fs::path& all) {
  std::multimap<fs::file_time_type, fs::path, std::greater<>> newest_first;
  std::error_code gone;
  for (const fs::directory_entry& entry : fs::directory_iterator(all))
    newest_first.emplace(entry.last_write_time(gone), entry.path());
  for (const auto& [time, folder] : newest_first | std::views::drop(kMostCheckouts)) {
    if (is_claimed(folder)) continue;
    fs::remove(folder / ".ready", gone);
    remove_tree(folder);
  }
}

}  // namespace

Checkout::Checkout(const Repository& repository, const Recipe& recipe) {
  const fs::path& root = repository.root();
  std::string key =
      join({root, recipe.commit, describe_submodules(repository), describe_build(recipe)}, "\n");
  std::vector<std::string> untracked;
  if (recipe.commit.empty()) {
    untracked = new_files(repository, recipe.left_out);
    key += repository.resolve({"HEAD", "the working tree"});
    for (const std::vector<std::string>& files : {untracked, tracked_files(repository)})
      for (const std::string& file : files) key += file + file_stamp(root / file);
  }
  if (!fs::exists(cache_folder() / "revisions" / stable_hash(key) / ".ready") &&
      reads_working_tree(repository, recipe))
    unkept_.emplace();
  const fs::path all = unkept_ ? unkept_->path() : cache_folder() / "revisions";
  create_folders(all / stable_hash(key));
  const fs::path home = fs::canonical(all / stable_hash(key));
  claim_ = claim_folder(home);
  tree_ = home / root.filename();

  const Descriptor lock = lock_file(home / ".lock");
  if (try_read_file(home / ".ready") == seal_of(tree_)) return;
  remove_least_used(all);
  for (const fs::path& left_over : {home / ".ready", tree_, home / "build.log"})
    remove_tree(left_over);
  if (recipe.commit.empty()) {
    copy_working_tree(repository, untracked, tree_);
  } else {
    check_out(repository, recipe.commit, tree_);
  }
  if (!recipe.build.empty()) {
    const fs::path folder = current_folder_in(tree_, repository);
    create_folders(folder);
    print_note("Building {}; its output goes to {}",
               recipe.commit.empty() ? "a copy of the working tree" : short_hash(recipe.commit),
               (home / "build.log").string());
    build(recipe, repository, folder, home / "build.log");
  }
  write_file(home / ".ready", seal_of(tree_));
}

void copy_tracked_files(const Repository& repository, const fs::path& tree,
                        const std::function<void(const std::string& name)>& copy) {
  make_clone(repository, repository.resolve({"HEAD", "the working tree"}), tree, false);
  for (const std::string& file : tracked_files(repository)) {
    if (!fs::exists(repository.root() / file)) continue;
    copy(file);
    mend_outward_link(repository, tree, file);
  }
}

fs::path current_folder_in(const fs::path& tree, const Repository& repository) {
  const fs::path subfolder = relative_inside(fs::current_path(), repository.root()).value_or(".");
  return (tree / subfolder / "").lexically_normal().parent_path();
}

}  // namespace userbench
