#include "os/files/bounded_log.hpp"

#include <fmt/format.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include <algorithm>
#include <array>

namespace userbench {

BoundedLog::BoundedLog(int fd, Secrets secrets) : fd_(fd), secrets_(std::move(secrets)) {
  if (struct stat file{}; fstat(fd, &file) == 0)
    room_ -= std::min(room_, static_cast<std::uint64_t>(file.st_size));
  // The log takes at most a quarter of the free disk, because the results matter more.
  if (struct statvfs disk{}; fstatvfs(fd, &disk) == 0 && disk.f_blocks > 0)
    room_ = std::min(room_, std::uint64_t{disk.f_bavail} * disk.f_frsize / 4);
}

bool BoundedLog::copy_from(int source) {
  std::array<char, 65536> chunk{};
  const ssize_t count = read(source, chunk.data(), chunk.size());
  if (count <= 0) return false;
  undecided_.append(chunk.data(), static_cast<std::size_t>(count));
  append(secrets_.take_hidden(undecided_));
  return true;
}

void BoundedLog::close() {
  append(secrets_.hide(undecided_));
  if (left_out_ > 0) write_all(fd_, fmt::format("\n[userbench left out {} bytes]\n", left_out_));
  write_all(fd_, tail_);
}

void BoundedLog::append(std::string_view bytes) {
  constexpr std::size_t kTailBytes = 16 << 10;
  const std::string_view fitting = bytes.substr(0, room_);
  write_all(fd_, fitting);
  room_ -= fitting.size();
  tail_ += bytes.substr(fitting.size());
  const std::size_t excess = tail_.size() - std::min(tail_.size(), kTailBytes);
  tail_.erase(0, excess);
  left_out_ += excess;
}

}  // namespace userbench
