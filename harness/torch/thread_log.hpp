#pragma once

#include <array>
#include <cstdint>
#include <cstring>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "system/ticks.hpp"
#include "trace/timeline.hpp"

namespace userbench {

/// The events of one thread, written by that thread alone. Recording one takes no lock, and
/// allocates only for a new name or once in many thousands of events.
class ThreadLog {
 public:
  /// For the calling thread.
  ThreadLog();

  /// `packed` is each input's rank followed by its sizes. They become text only after the run.
  NameId shapes_id(std::span<const std::int64_t> packed) {
    return packed_shapes_.intern(
        {reinterpret_cast<const char*>(packed.data()), packed.size_bytes()});
  }

  /// `scope` pairs the event with its end(). `name` need not outlive the call.
  void begin(const void* scope, const char* name, Category category, std::optional<NameId> shapes,
             const TickClock& clock) {
    if (next_ == chunk_end_) add_chunk();
    Record* record = next_++;
    *record = {.name = name_id(name), .category = category, .shapes = shapes};
    open_.push_back({scope, record});
    record->start = clock.now();
  }

  void end(const void* scope, std::int64_t ticks) {
    if (open_.empty() || open_.back().scope != scope) {
      end_out_of_order(scope, ticks);
      return;
    }
    open_.back().record->end = ticks;
    open_.pop_back();
  }

  /// An event that did not end on this thread is counted as dropped.
  void append_to(Timeline& timeline, const TickClock& clock) const;

  /// The resident memory of its events.
  [[nodiscard]] std::int64_t bytes() const;

 private:
  struct Record {
    std::int64_t start = 0;
    std::int64_t end = 0;
    NameId name = 0;
    Category category = Category::kOperator;
    std::optional<NameId> shapes;
  };
  struct OpenRecord {
    const void* scope;
    Record* record;
  };
  struct RecentName {
    const char* text = nullptr;
    NameId id = 0;
  };
  struct Unmap {
    void operator()(Record* chunk) const;
  };

  static constexpr std::size_t kChunkRecords = 16384;
  static constexpr unsigned kRecentNameBits = 10;

  /// An operator's name keeps its address, which makes a quick key. A label's address may be
  /// reused for another, so the text is compared too.
  NameId name_id(const char* name) {
    constexpr std::uintptr_t kGoldenRatio = 0x9e3779b97f4a7c15;
    RecentName& recent = recent_names_[(reinterpret_cast<std::uintptr_t>(name) * kGoldenRatio) >>
                                       (64 - kRecentNameBits)];
    if (recent.text == nullptr || std::strcmp(recent.text, name) != 0) {
      recent.id = names_.intern(name);
      recent.text = names_[recent.id].c_str();
    }
    return recent.id;
  }

  void add_chunk();
  void end_out_of_order(const void* scope, std::int64_t ticks);
  [[nodiscard]] std::size_t size() const;

  Record* next_ = nullptr;
  Record* chunk_end_ = nullptr;
  std::vector<OpenRecord> open_;
  std::vector<std::unique_ptr<Record, Unmap>> chunks_;
  std::array<RecentName, std::size_t{1} << kRecentNameBits> recent_names_{};
  NameTable names_;
  NameTable packed_shapes_;
  int thread_id_;
  std::string thread_name_;
};

}  // namespace userbench
