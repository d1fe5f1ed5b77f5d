#include "torch/thread_log.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <new>

namespace userbench {
namespace {

std::string unpack_shapes(const std::string& bytes) {
  std::vector<std::int64_t> packed(bytes.size() / sizeof(std::int64_t));
  bytes.copy(reinterpret_cast<char*>(packed.data()), bytes.size());
  std::vector<std::vector<std::int64_t>> shapes;
  for (auto rank = packed.begin(); rank != packed.end(); rank += *rank + 1)
    shapes.emplace_back(rank + 1, rank + 1 + *rank);
  return fmt::to_string(shapes);
}

}  // namespace

ThreadLog::ThreadLog()
    : thread_id_(static_cast<int>(syscall(SYS_gettid))),
      thread_name_(thread_id_ == getpid() ? "main" : fmt::format("thread {}", thread_id_)) {}

void ThreadLog::Unmap::operator()(Record* chunk) const {
  munmap(chunk, kChunkRecords * sizeof(Record));
}

void ThreadLog::add_chunk() {
  // Not from the heap, where it would change how the model's tensors are laid out and freed.
  // Populating it at once is cheaper than a page fault every few events.
  void* chunk = mmap(nullptr, kChunkRecords * sizeof(Record), PROT_READ | PROT_WRITE,
                     MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
  if (chunk == MAP_FAILED) throw std::bad_alloc();
  next_ = chunks_.emplace_back(static_cast<Record*>(chunk)).get();
  chunk_end_ = next_ + kChunkRecords;
}

void ThreadLog::end_out_of_order(const void* scope, std::int64_t ticks) {
  const auto found = std::ranges::find(open_.rbegin(), open_.rend(), scope, &OpenRecord::scope);
  if (found == open_.rend()) return;
  found->record->end = ticks;
  open_.erase(std::next(found).base());
}

std::size_t ThreadLog::size() const {
  return (chunks_.size() * kChunkRecords) - static_cast<std::size_t>(chunk_end_ - next_);
}

std::int64_t ThreadLog::bytes() const {
  return static_cast<std::int64_t>(chunks_.size() * kChunkRecords * sizeof(Record));
}

void ThreadLog::append_to(Timeline& timeline, const TickClock& clock) const {
  std::vector<NameId> shared_ids;
  shared_ids.reserve(names_.size());
  for (NameId id = 0; id < names_.size(); ++id)
    shared_ids.push_back(timeline.names.intern(names_[id]));

  std::vector<NameId> shared_shapes;
  shared_shapes.reserve(packed_shapes_.size());
  for (NameId id = 0; id < packed_shapes_.size(); ++id) {
    shared_shapes.push_back(timeline.shapes.intern(unpack_shapes(packed_shapes_[id])));
  }

  timeline.thread_names[thread_id_] = thread_name_;
  timeline.events.reserve(timeline.events.size() + size());
  for (std::size_t i = 0; i < size(); ++i) {
    const Record& record = chunks_[i / kChunkRecords].get()[i % kChunkRecords];
    if (record.end < record.start) {
      ++timeline.dropped_events;
      continue;
    }
    timeline.events.push_back(
        {.name = shared_ids[record.name],
         .category = record.category,
         .thread = thread_id_,
         .start_ns = clock.to_ns(record.start),
         .end_ns = clock.to_ns(record.end),
         .shapes = record.shapes ? std::optional(shared_shapes[*record.shapes]) : std::nullopt});
  }
}

}  // namespace userbench
