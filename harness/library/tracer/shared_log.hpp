#pragma once

#include <array>
#include <atomic>
#include <bit>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "base/non_copyable.hpp"
#include "library/tracer/identity.hpp"
#include "os/files/files.hpp"
#include "os/memory/prefetch.hpp"

namespace userbench {

/// A log that any thread of several processes appends to, with no lock and no system call. Only the
/// process that made it reads it, on one thread at a time.
///
/// It is a file in memory, cut into chunks. A thread owns the chunk that it fills, and publishes
/// each record by storing the chunk's new length. So a writer buffers nothing that could be lost
/// when it ends, or be duplicated when it forks.
class SharedLog : NonCopyable {
 public:
  struct Settings {
    std::atomic<bool> is_enabled;
    std::atomic<std::int64_t> max_events;
    /// The counters have their own cache line, apart from the settings that every event reads.
    alignas(64) std::atomic<std::int64_t> counted_events;
    std::atomic<std::int64_t> dropped_events;
  };

  static std::unique_ptr<SharedLog> create();
  /// Opens another process's log. Returns null if the log is gone, or is this process's own.
  static std::unique_ptr<SharedLog> join(const std::string& address);

  ~SharedLog();

  /// The address to pass to join() in another process. It is valid while this process lives.
  [[nodiscard]] std::string address() const;
  [[nodiscard]] int creator() const { return header_->creator; }
  [[nodiscard]] Settings& settings() const { return header_->settings; }

  /// Calls `fill(place)` to write `size` bytes. Returns false if there is no room for them.
  template <class Fill>
  bool append(std::size_t size, const Fill& fill) {
    const auto self = std::bit_cast<std::uint64_t>(own_identity());
    std::size_t& index = likely_chunks[hint_slot_];
    if (index >= chunk_count_ || header_->owners[index].load(std::memory_order_relaxed) != self ||
        chunks_[index].room() < size) [[unlikely]] {
      index = find_room(self, size);
      if (index == kNoChunk) return false;
    }
    Chunk& chunk = chunks_[index];
    const std::size_t length = chunk.length.load(std::memory_order_relaxed);
    // The thread that flushed last left these cache lines in its own core's cache.
    prefetch_ahead_for_writing(chunk.bytes.data() + length);
    fill(chunk.bytes.data() + length);
    chunk.length.store(length + size, std::memory_order_release);
    return true;
  }

  using Reader = std::function<void(std::string_view records)>;
  /// Passes `read` every record that has not been consumed.
  void peek(const Reader& read) const;
  /// Like peek(), but consumes each batch of records once `read` returns.
  void consume(const Reader& read);

 private:
  static constexpr std::size_t kChunkBytes = 256 << 10;
  static constexpr std::size_t kMostChunks = 2048;
  static constexpr std::size_t kNoChunk = kMostChunks;

  struct Chunk {
    std::atomic<std::size_t> length;
    std::array<char, kChunkBytes - sizeof(std::size_t)> bytes;

    [[nodiscard]] std::size_t room() const {
      return bytes.size() - length.load(std::memory_order_acquire);
    }
  };

  struct alignas(4096) Header {
    /// Tells this log from whatever a stale address leads to, such as one of another layout.
    std::uint64_t token;
    int creator;
    /// Chunks from this index on have never been used.
    std::atomic<std::size_t> reached;
    /// This stays set until the next read, so that a dropped event need not search for room.
    std::atomic<bool> is_full;
    alignas(64) Settings settings;
    alignas(64) std::array<std::atomic<std::uint64_t>, kMostChunks> owners;
  };

  SharedLog(Descriptor file, void* memory, std::size_t bytes);

  [[nodiscard]] std::string seal() const;
  std::size_t find_room(std::uint64_t self, std::size_t size);
  bool change_owner(std::size_t index, std::uint64_t from, std::uint64_t to);
  [[nodiscard]] std::string_view unread(std::size_t index) const;

  /// The chunk that this thread last wrote to, in each of a few logs. It is checked before use.
  static inline thread_local std::array<std::size_t, 8> likely_chunks{};

  std::size_t hint_slot_;
  Descriptor file_;
  Header* header_;
  Chunk* chunks_;
  std::size_t chunk_count_;
  std::vector<std::size_t> consumed_;
};

}  // namespace userbench
