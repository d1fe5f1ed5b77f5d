#include "os/files/folders.hpp"

#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>

#include "base/errors.hpp"
#include "base/text.hpp"
#include "os/process/process.hpp"

namespace userbench {

ScratchFolder::ScratchFolder() {
  const char* chosen = std::getenv("TMPDIR");
  const fs::path parent = fs::absolute(chosen == nullptr || *chosen == '\0' ? "/tmp" : chosen);
  std::string name = parent / "userbench-XXXXXX";
  if (mkdtemp(name.data()) == nullptr) {
    throw InputError("cannot make a folder in {}: {}; set TMPDIR to a writable one",
                     parent.string(), errno_text());
  }
  path_ = name;
}

ScratchFolder::~ScratchFolder() { remove_tree(path_); }

SweptFolder::SweptFolder() : path_(fs::canonical(folder_.path())) {
  Pipe line = make_pipe();
  sweeper_ = fork_helper("sweeper", {line.read_end.get()}, [&] {
    std::ignore = read_all(line.read_end.get());
    // A process that is being killed may still add a file.
    constexpr int kMostRounds = 100;
    for (int round = 0; round < kMostRounds && !remove_tree(path_); ++round) usleep(20'000);
  });
  lifeline_ = std::move(line.write_end);
}

SweptFolder::~SweptFolder() {
  lifeline_ = {};
  while (waitpid(sweeper_, nullptr, 0) < 0 && errno == EINTR) {
  }
}

bool remove_tree(const fs::path& path) {
  std::error_code error;
  if (fs::remove_all(path, error); !error) return true;
  for (fs::recursive_directory_iterator walk(path, error); walk != end(walk);
       walk.increment(error)) {
    if (fs::is_directory(walk->symlink_status(error)))
      fs::permissions(*walk, fs::perms::owner_all, fs::perm_options::add, error);
  }
  fs::remove_all(path, error);
  return !error;
}

std::vector<int> numbers_in(const fs::path& folder) {
  std::vector<int> numbers;
  std::error_code unreadable;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder, unreadable)) {
    if (const auto number = parse_integer(entry.path().filename().native()))
      numbers.push_back(static_cast<int>(*number));
  }
  return numbers;
}

fs::path cache_folder() {
  Variables variables = environment_variables();
  if (const fs::path own = variables["USERBENCH_CACHE"]; !own.empty()) return fs::absolute(own);
  if (const fs::path all = variables["XDG_CACHE_HOME"]; !all.empty())
    return fs::absolute(all) / "userbench";
  if (const fs::path home = variables["HOME"]; !home.empty()) return home / ".cache/userbench";
  throw InputError("there is no folder for a cache; set HOME or USERBENCH_CACHE");
}

std::optional<fs::path> relative_inside(const fs::path& path, const fs::path& folder) {
  fs::path relative = path.lexically_relative(folder);
  if (relative.empty() || *relative.begin() == "..") return std::nullopt;
  return relative;
}

bool is_inside_any(const fs::path& path, const std::vector<fs::path>& folders) {
  return std::ranges::any_of(
      folders, [&](const fs::path& folder) { return relative_inside(path, folder).has_value(); });
}

}  // namespace userbench
