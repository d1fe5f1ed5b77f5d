#include "os/files/content_hash.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/text.hpp"

namespace userbench {
namespace {

std::string hash_in_pieces(const fs::path& file, std::uintmax_t size) {
  constexpr std::uintmax_t kMostWholeBytes = 64 << 20;
  constexpr std::uintmax_t kSamples = 256;
  std::string piece(64 << 10, '\0');
  const bool is_whole = size <= kMostWholeBytes;
  const std::uintmax_t stride = is_whole ? piece.size() : (size - piece.size()) / (kSamples - 1);
  const Descriptor opened(open(file.c_str(), O_RDONLY | O_CLOEXEC));
  StableHash hash;
  if (!is_whole) hash.add(fmt::to_string(size));
  for (std::uintmax_t offset = 0; offset < size; offset += stride) {
    const ssize_t count =
        pread(opened.get(), piece.data(), piece.size(), static_cast<off_t>(offset));
    hash.add({piece.data(), static_cast<std::size_t>(std::max<ssize_t>(0, count))});
  }
  return hash.text();
}

}  // namespace

std::string file_stamp(const fs::path& file) {
  struct stat facts{};
  if (stat(file.c_str(), &facts) != 0) return "missing";
  return fmt::format("{} {} {}.{}", facts.st_ino, facts.st_size, facts.st_ctim.tv_sec,
                     facts.st_ctim.tv_nsec);
}

std::string content_hash(const fs::path& file) {
  static std::map<std::string, std::string> by_stamp;
  std::error_code absent;
  const std::uintmax_t size = fs::file_size(file, absent);
  if (absent) return "missing";
  const auto [known, is_new] = by_stamp.try_emplace(file.filename().string() + file_stamp(file));
  if (is_new) known->second = hash_in_pieces(file, size);
  return known->second;
}

FileHashes content_hashes(const std::vector<std::string>& files) {
  FileHashes hashes;
  for (const std::string& file : files) hashes[file] = content_hash(file);
  return hashes;
}

}  // namespace userbench
