#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <iosfwd>
#include <optional>
#include <string>
#include <vector>

#include "userbench/measurement.hpp"

// What Timer::collect_callgrind returns.
namespace userbench {

struct FunctionCount {
  std::int64_t count = 0;
  /// "file:function [library]", where the file is "???" without debug information.
  std::string function;

  auto operator<=>(const FunctionCount&) const = default;
};

/// Instructions by function, the most first.
class FunctionCounts {
 public:
  FunctionCounts() = default;
  /// Sums those of one name, and drops zeros. Inclusive counts take in what a function calls.
  explicit FunctionCounts(const std::vector<FunctionCount>& counts, bool inclusive = false);

  [[nodiscard]] bool inclusive() const { return inclusive_; }
  [[nodiscard]] std::size_t size() const { return counts_.size(); }
  [[nodiscard]] auto begin() const { return counts_.begin(); }
  [[nodiscard]] auto end() const { return counts_.end(); }
  [[nodiscard]] std::int64_t sum() const;

  // As in Python, a negative index counts from the end.

  /// Throws std::out_of_range.
  const FunctionCount& operator[](std::ptrdiff_t index) const;
  /// From `start` up to `stop`, or to the end. A slice prints in full.
  [[nodiscard]] FunctionCounts slice(std::ptrdiff_t start,
                                     std::optional<std::ptrdiff_t> stop = {}) const;

  /// These two throw std::invalid_argument if only one side is inclusive.
  FunctionCounts operator+(const FunctionCounts& other) const;
  FunctionCounts operator-(const FunctionCounts& other) const;
  /// Rounds each toward zero.
  FunctionCounts operator*(double factor) const;

  [[nodiscard]] FunctionCounts filter(const std::function<bool(const std::string&)>& keep) const;
  [[nodiscard]] FunctionCounts transform(
      const std::function<std::string(const std::string&)>& rename) const;
  /// Without the dynamic loader and the allocator, whose work depends on what ran before.
  [[nodiscard]] FunctionCounts denoise() const;

  /// Of more than 18 rows, the first and the last 9.
  friend std::string to_string(const FunctionCounts& counts);

 private:
  std::vector<FunctionCount> counts_;
  bool inclusive_ = false;
  bool is_slice_ = false;
};

/// The instructions of one loop, on every thread. Counts are for all its runs together.
struct CallgrindStats {
  TaskSpec task_spec;
  std::int64_t number_per_run = 1;
  /// That of the kernels which ran, such as "AVX2". Valgrind hides AVX-512 from a program.
  std::string isa;
  FunctionCounts exclusive_stats;
  FunctionCounts inclusive_stats{{}, true};
  /// Callgrind's own file, if it was retained; KCachegrind opens it.
  std::string callgrind_out;

  [[nodiscard]] std::int64_t counts(bool denoise = false) const;
  [[nodiscard]] const FunctionCounts& stats(bool inclusive = false) const;
  /// This one's counts less the other's.
  [[nodiscard]] FunctionCounts delta(const CallgrindStats& other, bool inclusive = false) const;
  /// Without build folders and libraries in its names, so that two builds line up.
  [[nodiscard]] CallgrindStats as_standardized() const;
};

/// What << prints, which ends with a newline.
std::string to_string(const CallgrindStats& stats);

std::ostream& operator<<(std::ostream& stream, const FunctionCounts& counts);
std::ostream& operator<<(std::ostream& stream, const CallgrindStats& stats);

}  // namespace userbench
