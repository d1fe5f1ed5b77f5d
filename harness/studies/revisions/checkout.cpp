#include "studies/revisions/checkout.hpp"

#include "base/errors.hpp"
#include "base/sequences.hpp"
#include "base/text.hpp"
#include "os/console.hpp"
#include "os/files/folders.hpp"
#include "os/files/locks.hpp"
#include "os/process/caretaker.hpp"
#include "run/case_stop.hpp"
#include "studies/revisions/untracked.hpp"

namespace userbench {
namespace {

/// A bisection of a thousand commits needs about this many.
constexpr std::size_t kMostCheckouts = 16;
/// A larger file that git does not track is taken for data, which a build does not need.
constexpr std::uintmax_t kLargestUntrackedSource = 10 << 20;

/// Returns the working tree's files that a commit of all its changes would hold.
std::vector<std::string> current_files(const Repository& repository,
                                       const std::vector<fs::path>& left_out) {
  std::vector<std::string> files = repository.files({"ls-files", "--others", "--exclude-standard"});
  std::erase_if(files, [&](const std::string& file) {
    const fs::path path = repository.root() / file;
    return !fs::is_regular_file(path) || fs::file_size(path) > kLargestUntrackedSource ||
           std::ranges::any_of(left_out, [&](const fs::path& folder) {
             return relative_inside(path, folder).has_value();
           });
  });
  files += repository.files({"ls-files", "--recurse-submodules"});
  std::erase_if(files,
                [&](const std::string& file) { return !fs::exists(repository.root() / file); });
  return files;
}

std::string describe_files(const fs::path& root, const std::vector<std::string>& files) {
  std::string text;
  for (const std::string& file : files)
    text +=
        fmt::format("{} {}\n", file, fs::last_write_time(root / file).time_since_epoch().count());
  return text;
}

/// Returns the variables that may decide what a build makes.
std::string describe_build(const std::string& command) {
  constexpr std::array kUsual{"CC",
                              "CXX",
                              "CFLAGS",
                              "CXXFLAGS",
                              "CPPFLAGS",
                              "LDFLAGS",
                              "CMAKE_PREFIX_PATH",
                              "VIRTUAL_ENV",
                              "CONDA_PREFIX"};
  if (command.empty()) return "";
  std::string text = command + '\n' + fs::current_path().string();
  for (const auto& [name, value] : environment_variables()) {
    const bool is_named = command.find('$' + name) != std::string::npos ||
                          command.find("${" + name) != std::string::npos;
    if (is_named || has_item(kUsual, name)) text += fmt::format("\n{}={}", name, value);
  }
  return text;
}

/// Makes a repository at `commit` that shares the user's objects, as a build may ask git where it
/// is.
void make_clone(const Repository& repository, const std::string& commit, const fs::path& tree,
                bool with_files) {
  const ProgramOutput clone = run_program(
      {"git", "clone", "--shared", "--no-checkout", "--template=", repository.root(), tree});
  if (!clone.succeeded) throw InputError(printable("git failed: " + clone.errors));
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
    if (submodule.find_commit(wanted)) {
      check_out(submodule, wanted, tree / path);
    } else {
      print_warning("the submodule {} lacks commit {}, so it stays empty; run 'git fetch' in it",
                    printable(path), short_hash(wanted));
    }
  }
}

void copy_working_tree(const Repository& repository, const std::vector<std::string>& files,
                       const fs::path& tree) {
  make_clone(repository, repository.resolve({"HEAD", "the working tree"}), tree, false);
  for (const std::string& file : files) {
    create_folders((tree / file).parent_path());
    fs::copy(repository.root() / file, tree / file,
             fs::copy_options::copy_symlinks | fs::copy_options::skip_existing);
    mend_outward_link(repository, tree, file);
  }
}

void build(const std::string& command, const CheckoutPlace& place, const fs::path& log) {
  Caretaker caretaker(log, Secrets({}));
  ChildProcess shell(caretaker.tended(
      {.arguments = {"sh", "-c", command},
       .variables = {{"PWD", place.folder}, {"USERBENCH_REPOSITORY", place.repository}},
       .folder = place.folder}));
  caretaker.watch_group(shell.pid());
  const ExitStatus status = shell.finish(Clock::now() + std::chrono::weeks(1));
  caretaker.finish();
  CaseDeadline(std::nullopt).check(Clock::now());
  if (status.code == 0 && status.signal == 0) return;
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
    fs::remove_all(folder, gone);
  }
}

}  // namespace

Checkout::Checkout(const Repository& repository, const Recipe& recipe) : commit_(recipe.commit) {
  const fs::path& root = repository.root();
  const fs::path subfolder = relative_inside(fs::current_path(), root).value_or(".");
  const std::vector left_out{fs::weakly_canonical(fs::absolute(recipe.results)),
                             fs::weakly_canonical(cache_folder())};
  const std::vector<std::string> files =
      commit_.empty() ? current_files(repository, left_out) : std::vector<std::string>{};
  const std::string key = stable_hash(
      join({root, commit_, describe_build(recipe.build), describe_files(root, files)}, "\n"));
  create_folders(cache_folder() / "revisions" / key);
  const fs::path home = fs::canonical(cache_folder() / "revisions" / key);
  claim_ = claim_folder(home);
  const fs::path tree = home / root.filename();
  place_ = {root, tree, (tree / subfolder / "").lexically_normal().parent_path()};

  const Descriptor lock = lock_file(home / ".lock");
  if (!fs::exists(home / ".ready")) {
    const std::string name = commit_.empty() ? "a copy of the working tree" : short_hash(commit_);
    remove_least_used(home.parent_path());
    for (const fs::path& left_over : {tree, home / ".borrowed", home / "build.log"})
      fs::remove_all(left_over);
    if (commit_.empty()) {
      copy_working_tree(repository, files, tree);
    } else {
      check_out(repository, commit_, tree);
    }
    create_folders(place_.folder);
    if (!recipe.build.empty()) {
      print_note("Building {}; its output goes to {}", name, (home / "build.log").string());
      build(recipe.build, place_, home / "build.log");
    }
    write_file(home / ".ready", "");
  }
  borrowed_ = borrow_untracked(repository, tree, left_out, home / ".borrowed");
  create_folders(place_.folder);
}

fs::path Checkout::locate(const fs::path& folder, const fs::path& path) const {
  // A relative path that leaves the repository starts from the real one.
  const std::optional<fs::path> inner = relative_inside(folder, place_.checkout);
  fs::path named =
      fs::absolute((inner ? place_.repository / *inner : folder) / path).lexically_normal();
  // A shell may have reached the repository through a link.
  const fs::path real = fs::weakly_canonical(named.parent_path()) / named.filename();
  std::optional<fs::path> own = relative_inside(named, place_.repository);
  if (!own) own = relative_inside(real, place_.repository);
  if (!own || relative_inside(real, place_.checkout)) return named;
  return is_borrowed(*own) ? named : place_.checkout / *own;
}

bool Checkout::is_borrowed(fs::path name) const {
  for (; name.has_filename(); name = name.parent_path())
    if (borrowed_.contains(name)) return true;
  return false;
}

}  // namespace userbench
