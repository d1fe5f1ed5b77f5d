#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "base/non_copyable.hpp"

namespace userbench {

namespace fs = std::filesystem;

/// Owns a file descriptor.
class Descriptor {
 public:
  Descriptor() = default;
  explicit Descriptor(int fd) : fd_(fd) {}
  Descriptor(Descriptor&& other) noexcept : fd_(std::exchange(other.fd_, -1)) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(fd_, other.fd_);
    return *this;
  }
  ~Descriptor();

  [[nodiscard]] int get() const { return fd_; }
  explicit operator bool() const { return fd_ >= 0; }

 private:
  int fd_ = -1;
};

/// The text of the current errno.
std::string errno_text();

/// Returns false, with errno set, when not all of `bytes` could be written.
bool write_all(int fd, std::string_view bytes);
/// Does the same, and does not kill this process when the reader has gone. SIGPIPE is blocked
/// rather than ignored, because a program that links this library may handle the signal itself.
bool write_to_pipe(int fd, std::string_view text);
/// Reads to the end of the file. Returns nothing, with errno set, on an error.
std::optional<std::string> read_all(int fd);

std::optional<std::string> try_read_file(const fs::path& path);

// On failure, the functions below throw an InputError that names the path and the cause.

std::string read_file(const fs::path& path);
void create_folders(const fs::path& path);
Descriptor open_for_append(const fs::path& path);
/// Creates the folder of `file`, and checks that the file could be written there.
void require_writable(const fs::path& file);

/// A file that appears whole or not at all, whenever the process or the machine stops.
class AtomicFile : NonCopyable {
 public:
  explicit AtomicFile(fs::path path);
  ~AtomicFile();

  void write(std::string_view bytes);
  void commit();
  /// Commits without waiting for the disk. The file is whole unless the machine itself stops.
  void commit_quickly();
  /// Commits unless the path exists, in which case it changes nothing and returns false.
  bool commit_if_new();

 private:
  void sync();
  void name_draft();

  fs::path path_;
  fs::path draft_;
  Descriptor file_;
};

/// Replaces the file atomically. A link is followed; a pipe or device is written in place.
void write_file(const fs::path& path, std::string_view bytes);

/// Writes without waiting for the disk, which is not worth it for a file that can be made again.
void write_file_quickly(const fs::path& path, std::string_view bytes);

/// Hard-links a file, or every file in a folder, and copies where hard links do not work.
void link_or_copy(const fs::path& from, const fs::path& to);

/// Whether `path` is a pipe or device, which can be written to but not rewritten.
bool is_stream(const fs::path& path);

/// Whether an output's `path` stands for stdout.
bool means_stdout(const fs::path& path);

bool is_executable(const fs::path& path);

/// The path of the running program, and its folder.
fs::path program_path();
fs::path program_folder();

}  // namespace userbench
