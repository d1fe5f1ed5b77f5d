#include "os/files/files.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <random>
#include <system_error>

#include "base/errors.hpp"

namespace userbench {
namespace {

constexpr mode_t kFileMode = 0666;  // the umask is applied to this

[[noreturn]] void fail(std::string_view action, const fs::path& path) {
  throw InputError("cannot {} {}: {}", action, path.string(), errno_text());
}

/// Where the file system allows, a draft has no name until it is whole, so a kill leaves nothing.
int open_draft(const fs::path& draft) {
  const fs::path folder = draft.parent_path() / ".";
  const int unnamed = access("/proc/self/fd", X_OK) == 0
                          ? open(folder.c_str(), O_WRONLY | O_TMPFILE | O_CLOEXEC, kFileMode)
                          : -1;
  return unnamed >= 0 ? unnamed
                      : open(draft.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, kFileMode);
}

}  // namespace

Descriptor::~Descriptor() {
  const int pending = errno;
  if (fd_ >= 0) close(fd_);
  errno = pending;
}

std::string errno_text() { return std::generic_category().message(errno); }

bool write_all(int fd, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t written = ::write(fd, bytes.data(), bytes.size());
    if (written < 0 && errno != EINTR) return false;
    if (written > 0) bytes.remove_prefix(static_cast<std::size_t>(written));
  }
  return true;
}

bool write_to_pipe(int fd, std::string_view text) {
  sigset_t broken_pipe;
  sigset_t original;
  sigemptyset(&broken_pipe);
  sigaddset(&broken_pipe, SIGPIPE);
  pthread_sigmask(SIG_BLOCK, &broken_pipe, &original);
  const bool is_written = write_all(fd, text);
  const int error = errno;
  const timespec no_wait{};
  if (!is_written && error == EPIPE) sigtimedwait(&broken_pipe, nullptr, &no_wait);
  pthread_sigmask(SIG_SETMASK, &original, nullptr);
  errno = error;
  return is_written;
}

std::optional<std::string> read_all(int fd) {
  std::string text;
  // The spare room lets simdjson parse the text in place.
  constexpr std::size_t kSpare = 64;
  if (struct stat facts{}; fstat(fd, &facts) == 0 && S_ISREG(facts.st_mode))
    text.reserve(static_cast<std::size_t>(facts.st_size) + kSpare);
  std::array<char, 65536> chunk{};
  while (true) {
    const ssize_t count = read(fd, chunk.data(), chunk.size());
    if (count == 0) return text;
    if (count < 0 && errno != EINTR) return std::nullopt;
    if (count > 0) text.append(chunk.data(), static_cast<std::size_t>(count));
  }
}

std::optional<std::string> try_read_file(const fs::path& path) {
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  return file ? read_all(file.get()) : std::nullopt;
}

std::string read_file(const fs::path& path) {
  std::optional<std::string> text = try_read_file(path);
  if (!text) fail("read", path);
  return std::move(*text);
}

void create_folders(const fs::path& path) {
  std::error_code error;
  if (!path.empty()) fs::create_directories(path, error);
  if (error) throw InputError("cannot create {}: {}", path.string(), error.message());
}

Descriptor open_for_append(const fs::path& path) {
  Descriptor file(open(path.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, kFileMode));
  if (!file) fail("write", path);
  return file;
}

void require_writable(const fs::path& file) {
  if (is_stream(file)) return;
  if (fs::is_directory(file)) throw InputError("{} is a folder", file.string());
  create_folders(file.parent_path());
  const AtomicFile never_committed(file);
}

AtomicFile::AtomicFile(fs::path path)
    : path_(std::move(path)),
      draft_(path_.parent_path() / fmt::format(".userbench-{:08x}.tmp", std::random_device{}())),
      file_(open_draft(draft_)) {
  if (!file_) fail("write", path_);
}

AtomicFile::~AtomicFile() { unlink(draft_.c_str()); }

void AtomicFile::write(std::string_view bytes) {
  if (!write_all(file_.get(), bytes)) fail("write", path_);
}

void AtomicFile::sync() {
  if (fdatasync(file_.get()) != 0 && errno != EINVAL) fail("write", path_);
}

void AtomicFile::name_draft() {
  const std::string opened = fmt::format("/proc/self/fd/{}", file_.get());
  if (access(draft_.c_str(), F_OK) != 0 &&
      linkat(AT_FDCWD, opened.c_str(), AT_FDCWD, draft_.c_str(), AT_SYMLINK_FOLLOW) != 0)
    fail("write", path_);
}

void AtomicFile::commit() {
  sync();
  commit_quickly();
}

void AtomicFile::commit_quickly() {
  name_draft();
  if (rename(draft_.c_str(), path_.c_str()) != 0) fail("write", path_);
}

bool AtomicFile::commit_if_new() {
  sync();
  name_draft();
  if (link(draft_.c_str(), path_.c_str()) == 0) return true;
  if (errno == EEXIST || fs::exists(path_)) return false;
  commit();  // mounted buckets and FAT have no hard links
  return true;
}

void write_file(const fs::path& path, std::string_view bytes) {
  if (is_stream(path)) {
    if (!write_all(open_for_append(path).get(), bytes)) fail("write", path);
    return;
  }
  std::error_code not_a_link;
  const fs::path target = fs::read_symlink(path, not_a_link);
  AtomicFile file(not_a_link ? path : fs::weakly_canonical(path.parent_path() / target));
  file.write(bytes);
  file.commit();
}

void write_file_quickly(const fs::path& path, std::string_view bytes) {
  const Descriptor file(open(path.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, kFileMode));
  if (!file || !write_all(file.get(), bytes)) fail("write", path);
}

void link_or_copy(const fs::path& from, const fs::path& to) {
  using enum fs::copy_options;
  create_folders(to.parent_path());
  std::error_code error;
  fs::copy(from, to, recursive | skip_symlinks | create_hard_links, error);
  if (error) fs::copy(from, to, recursive | skip_symlinks | skip_existing, error);
  if (error)
    throw InputError("cannot copy {} to {}: {}", from.string(), to.string(), error.message());
}

bool is_stream(const fs::path& path) {
  std::error_code absent;
  return fs::is_other(path, absent);
}

bool means_stdout(const fs::path& path) { return path == "-" || path == "/dev/stdout"; }

bool is_executable(const fs::path& path) {
  return access(path.c_str(), X_OK) == 0 && !fs::is_directory(path);
}

fs::path program_path() { return fs::read_symlink("/proc/self/exe"); }

fs::path program_folder() { return program_path().parent_path(); }

}  // namespace userbench
