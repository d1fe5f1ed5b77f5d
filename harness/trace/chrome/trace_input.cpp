#include "trace/chrome/trace_input.hpp"

#include <algorithm>
#include <new>

#include "base/errors.hpp"

namespace userbench {
namespace {

constexpr std::uint64_t kLargestTraceBytes = std::uint64_t{256} << 30U;
constexpr std::size_t kBufferBytes = 32 << 10;

// No real trace compresses nearly this well, because every event has its own time. A trace that
// unpacks to a small size is harmless, whatever its ratio.
constexpr std::uint64_t kMostExpansion = 200;
constexpr std::uint64_t kHarmlessBytes = 64 << 20;

}  // namespace

TraceInput::TraceInput(const fs::path& path)
    : file_(path, "a trace", kLargestTraceBytes), buffer_(kBufferBytes, '\0') {
  refill();
  is_gzip_ = buffer_.starts_with("\x1F\x8B");
  constexpr int kWindowWithGzipHeader = MAX_WBITS + 16;
  if (is_gzip_ && inflateInit2(&gzip_, kWindowWithGzipHeader) != Z_OK) throw std::bad_alloc();
}

TraceInput::~TraceInput() {
  if (is_gzip_) inflateEnd(&gzip_);
}

std::size_t TraceInput::read(std::span<char> room) {
  if (!is_gzip_) {
    const std::size_t copied = std::min(room.size(), waiting_.size());
    std::ranges::copy(waiting_.first(copied), room.begin());
    waiting_ = waiting_.subspan(copied);
    return copied + file_.read(room.subspan(copied));
  }
  const std::size_t count = unpack(room);
  unpacked_bytes_ += count;
  file_.require_within_limit(unpacked_bytes_);
  if (unpacked_bytes_ > std::max(kHarmlessBytes, kMostExpansion * file_.bytes_read())) {
    throw InputError(
        "{}: expands more than {} times, the limit for gzip; if you trust it, unpack it",
        file_.path().string(), kMostExpansion);
  }
  return count;
}

bool TraceInput::refill() {
  waiting_ = std::span(buffer_).first(file_.read(buffer_));
  return !waiting_.empty();
}

std::size_t TraceInput::unpack(std::span<char> room) {
  gzip_.next_out = reinterpret_cast<Bytef*>(room.data());
  gzip_.avail_out = static_cast<uInt>(room.size());
  while (gzip_.avail_out > 0 && !has_ended_) {
    if (waiting_.empty()) refill();
    gzip_.next_in = reinterpret_cast<Bytef*>(waiting_.data());
    gzip_.avail_in = static_cast<uInt>(waiting_.size());
    const int outcome = inflate(&gzip_, Z_NO_FLUSH);
    waiting_ = waiting_.last(gzip_.avail_in);
    if (outcome == Z_STREAM_END) {  // another member may follow, or padding
      has_whole_member_ = true;
      inflateReset(&gzip_);
    } else if (outcome != Z_OK) {
      has_ended_ = true;
      is_damaged_ = !has_whole_member_ || gzip_.total_out > 0;
    }
  }
  return room.size() - gzip_.avail_out;
}

}  // namespace userbench
