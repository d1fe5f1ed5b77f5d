#include "os/files/locks.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <cerrno>

#include "base/errors.hpp"

namespace userbench {
namespace {

Descriptor open_folder(const fs::path& path) {
  return Descriptor(open(path.c_str(), O_RDONLY | O_CLOEXEC));
}

bool is_held_by_another(const Descriptor& folder) {
  return flock(folder.get(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK;
}

bool still_has_name(const Descriptor& opened, const fs::path& path) {
  struct stat own{};
  struct stat named{};
  return fstat(opened.get(), &own) == 0 && stat(path.c_str(), &named) == 0 &&
         own.st_ino == named.st_ino;
}

}  // namespace

Descriptor claim_folder(const fs::path& path) {
  Descriptor folder = open_folder(path);
  flock(folder.get(), LOCK_SH | LOCK_NB);
  return folder;
}

Descriptor claim_folder_alone(const fs::path& path) {
  Descriptor folder = open_folder(path);
  return is_held_by_another(folder) ? Descriptor() : std::move(folder);
}

bool is_claimed(const fs::path& folder) { return is_held_by_another(open_folder(folder)); }

Descriptor lock_file(const fs::path& file) {
  while (true) {
    Descriptor lock = open_for_append(file);
    if (flock(lock.get(), LOCK_EX) != 0 && errno == EINTR)
      throw Failure("interrupted while waiting for {}", file.string());
    if (still_has_name(lock, file)) return lock;
  }
}

}  // namespace userbench
