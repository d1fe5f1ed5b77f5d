#include "os/files/input_file.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>

#include "base/encoding.hpp"
#include "base/errors.hpp"
#include "base/units.hpp"

namespace userbench {

InputFile::InputFile(fs::path path, std::string_view kind, std::uint64_t most_bytes)
    : path_(std::move(path)),
      kind_(kind),
      most_bytes_(most_bytes),
      file_(open(path_.c_str(), O_RDONLY | O_CLOEXEC)) {
  struct stat facts{};
  if (!file_ || fstat(file_.get(), &facts) != 0) fail_to_read();
  if (S_ISREG(facts.st_mode)) size_ = static_cast<std::uint64_t>(facts.st_size);
  require_within_limit(size_);
}

std::size_t InputFile::read(std::span<char> room) {
  std::size_t filled = 0;
  while (filled < room.size()) {
    const ssize_t count = ::read(file_.get(), room.data() + filled, room.size() - filled);
    if (count == 0) break;
    if (count < 0 && errno != EINTR) fail_to_read();
    if (count > 0) filled += static_cast<std::size_t>(count);
  }
  bytes_read_ += filled;
  require_within_limit(bytes_read_);
  return filled;
}

std::string InputFile::read_text() {
  // The spare room lets simdjson parse it in place.
  constexpr std::size_t kSpare = 64;
  constexpr std::size_t kChunkBytes = 64 << 10;
  std::string bytes(size_ + kSpare, '\0');
  std::size_t filled = read(bytes);
  if (bytes.starts_with(std::string(4, '\0')) && filled >= 4)
    throw InputError("{}: starts with zero bytes, so it is not {}", path_.string(), kind_);
  while (filled == bytes.size()) {
    bytes.resize(filled + kChunkBytes);
    filled += read(std::span(bytes).subspan(filled));
  }
  bytes.resize(filled);
  return decode_text(std::move(bytes));
}

void InputFile::require_within_limit(std::uint64_t bytes) const {
  if (bytes <= most_bytes_) return;
  throw InputError("{}: larger than {}, the limit for {}; is it the right file?", path_.string(),
                   format_bytes(static_cast<double>(most_bytes_)), kind_);
}

void InputFile::fail_to_read() const {
  throw InputError("cannot read {}: {}", path_.string(), errno_text());
}

}  // namespace userbench
