#include "os/process/presence.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <utility>
#include <vector>

#include "os/machine/procfs.hpp"

// Each process holds a read lock on one byte of /dev/null, at an offset that encodes its id. Every
// user can open that file, nothing has to be created, and the kernel cleans up.
namespace userbench {
namespace {

constexpr off_t kFirstOffset = 0x7562'0000'0000;
constexpr off_t kProcessIds = off_t{1} << 22U;

/// A lock belongs to its descriptor, so a search through this one never finds our own lock.
int shared_file() {
  static const Descriptor file(open("/dev/null", O_RDONLY | O_CLOEXEC));
  return file.get();
}

struct flock lock_on(short type, off_t first_id, off_t end_id) {
  return {.l_type = type,
          .l_whence = SEEK_SET,
          .l_start = kFirstOffset + first_id,
          .l_len = end_id - first_id,
          .l_pid = 0};
}

bool is_stopped(off_t id) {
  const std::string status = read_setting(fmt::format("/proc/{}/status", id));
  return find_entry(status, "State").value_or("").starts_with('T');
}

}  // namespace

void announce_measuring() {
  struct flock own = lock_on(F_RDLCK, getpid(), getpid() + 1);
  fcntl(shared_file(), F_OFD_SETLK, &own);
}

std::optional<int> rival_process() {
  std::vector<std::pair<off_t, off_t>> unsearched{{0, kProcessIds}};
  while (!unsearched.empty()) {
    const auto [first, end] = unsearched.back();
    unsearched.pop_back();
    struct flock found = lock_on(F_WRLCK, first, end);
    if (first == end || fcntl(shared_file(), F_OFD_GETLK, &found) != 0 || found.l_type == F_UNLCK ||
        found.l_len != 1)
      continue;
    const off_t id = found.l_start - kFirstOffset;
    if (!is_stopped(id)) return static_cast<int>(id);
    unsearched.insert(unsearched.end(), {{first, id}, {id + 1, end}});
  }
  return std::nullopt;
}

}  // namespace userbench
