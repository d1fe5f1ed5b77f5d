#include "protocol/line_reader.hpp"

#include <unistd.h>

#include <array>
#include <cerrno>
#include <stdexcept>

namespace userbench {

std::optional<std::string> LineReader::take_line() {
  const std::size_t end = pending_.find('\n', searched_);
  if (end == std::string::npos) {
    searched_ = pending_.size();
    return std::nullopt;
  }
  std::string line = pending_.substr(0, end);
  pending_.erase(0, end + 1);
  searched_ = 0;
  return line;
}

bool LineReader::fill() {
  constexpr std::size_t kLongestLine = std::size_t{256} << 20U;
  constexpr std::size_t kChunkBytes = 16384;
  if (pending_.size() + kChunkBytes > kLongestLine)
    throw std::runtime_error("a protocol message is longer than 256 MiB");
  std::array<char, kChunkBytes> chunk{};
  const ssize_t count = read(fd_, chunk.data(), chunk.size());
  if (count > 0) pending_.append(chunk.data(), static_cast<std::size_t>(count));
  return count > 0 || (count < 0 && errno == EINTR);
}

}  // namespace userbench
