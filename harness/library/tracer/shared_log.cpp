#include "library/tracer/shared_log.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <random>
#include <system_error>

namespace userbench {
namespace {

// A chunk's owner is one of these, or a thread's identity.
constexpr std::uint64_t kFree = 0;
constexpr std::uint64_t kFull = 1;

std::atomic<std::uint64_t> logs_opened{0};

bool is_abandoned(std::uint64_t owner) {
  return owner > kFull && !is_alive(std::bit_cast<ThreadIdentity>(owner));
}

void* map_shared(const Descriptor& file, std::size_t bytes) {
  return mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_NORESERVE, file.get(), 0);
}

}  // namespace

SharedLog::SharedLog(Descriptor file, void* memory, std::size_t bytes)
    : hint_slot_(logs_opened++ % likely_chunks.size()),
      file_(std::move(file)),
      header_(static_cast<Header*>(memory)),
      chunks_(reinterpret_cast<Chunk*>(header_ + 1)),
      chunk_count_((bytes - sizeof(Header)) / sizeof(Chunk)),
      consumed_(chunk_count_) {}

SharedLog::~SharedLog() { munmap(header_, sizeof(Header) + (chunk_count_ * sizeof(Chunk))); }

std::unique_ptr<SharedLog> SharedLog::create() {
  Descriptor file(memfd_create("userbench-tracer", MFD_CLOEXEC));
  rlimit largest_file{};
  getrlimit(RLIMIT_FSIZE, &largest_file);
  // Only what is written takes memory, but the process's limits count all of it.
  for (std::size_t chunks = kMostChunks; file && chunks > 0; chunks /= 2) {
    const std::size_t bytes = sizeof(Header) + (chunks * sizeof(Chunk));
    if (bytes > largest_file.rlim_cur || ftruncate(file.get(), static_cast<off_t>(bytes)) != 0)
      continue;
    void* memory = map_shared(file, bytes);
    if (memory == MAP_FAILED) continue;
    std::unique_ptr<SharedLog> log(new SharedLog(std::move(file), memory, bytes));
    std::random_device random;
    log->header_->token = (std::uint64_t{random()} << 32U) | random();
    log->header_->creator = getpid();
    return log;
  }
  throw std::system_error(file ? ENOMEM : errno, std::generic_category(),
                          "cannot make a tracer's shared memory");
}

std::unique_ptr<SharedLog> SharedLog::join(const std::string& address) {
  const std::string path = address.substr(0, address.find(':'));
  struct stat status{};
  if (stat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode) || status.st_nlink != 0)
    return nullptr;
  const auto bytes = static_cast<std::size_t>(status.st_size);
  Descriptor file(open(path.c_str(), O_RDWR | O_CLOEXEC));
  void* memory =
      file && bytes >= sizeof(Header) + sizeof(Chunk) ? map_shared(file, bytes) : MAP_FAILED;
  if (memory == MAP_FAILED) return nullptr;
  std::unique_ptr<SharedLog> log(new SharedLog(std::move(file), memory, bytes));
  return address.ends_with(log->seal()) && log->creator() != getpid() ? std::move(log) : nullptr;
}

std::string SharedLog::seal() const { return fmt::format(":v1:{:x}", header_->token); }

std::string SharedLog::address() const {
  return fmt::format("/proc/{}/fd/{}{}", getpid(), file_.get(), seal());
}

bool SharedLog::change_owner(std::size_t index, std::uint64_t from, std::uint64_t to) {
  return header_->owners.at(index).compare_exchange_strong(from, to);
}

std::size_t SharedLog::find_room(std::uint64_t self, std::size_t size) {
  if (size > sizeof(Chunk::bytes) || header_->is_full) return kNoChunk;
  const std::size_t reached = std::min(header_->reached.load(), chunk_count_);
  for (std::size_t index = 0; index < reached; ++index) {
    if (header_->owners.at(index) != self) continue;
    if (chunks_[index].room() >= size) return index;
    change_owner(index, self, kFull);
  }
  for (std::size_t index = 0; index < chunk_count_; ++index) {
    if (header_->owners.at(index) != kFree || !change_owner(index, kFree, self)) continue;
    for (std::size_t seen = 0;
         seen <= index && !header_->reached.compare_exchange_weak(seen, index + 1);) {
    }
    return index;
  }
  // Many short-lived threads can use up the chunks, and leave them nearly empty.
  for (std::size_t index = 0; index < chunk_count_; ++index) {
    const std::uint64_t owner = header_->owners.at(index);
    if (!is_abandoned(owner) || !change_owner(index, owner, self)) continue;
    if (chunks_[index].room() >= size) return index;
    change_owner(index, self, kFull);
  }
  header_->is_full = true;
  return kNoChunk;
}

std::string_view SharedLog::unread(std::size_t index) const {
  const Chunk& chunk = chunks_[index];
  const std::size_t length = std::clamp(chunk.length.load(std::memory_order_acquire),
                                        consumed_[index], chunk.bytes.size());
  return {chunk.bytes.data() + consumed_[index], length - consumed_[index]};
}

void SharedLog::peek(const Reader& read) const {
  for (std::size_t index = 0; index < std::min(header_->reached.load(), chunk_count_); ++index)
    read(unread(index));
}

void SharedLog::consume(const Reader& read) {
  const std::size_t reached = std::min(header_->reached.load(), chunk_count_);
  for (std::size_t index = 0; index < reached; ++index) {
    const std::uint64_t owner = header_->owners.at(index);
    // This is decided before reading, so that a finished chunk's length is final when it is read.
    const bool is_done =
        owner == kFull || (is_abandoned(owner) && change_owner(index, owner, kFull));
    if (const std::string_view records = unread(index); !records.empty()) {
      read(records);
      consumed_[index] += records.size();
    }
    if (!is_done) continue;
    chunks_[index].length = consumed_[index] = 0;
    change_owner(index, kFull, kFree);
  }
  header_->is_full = false;
}

}  // namespace userbench
