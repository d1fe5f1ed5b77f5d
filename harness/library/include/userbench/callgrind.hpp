#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <iosfwd>
#include <optional>
#include <string>
#include <vector>

#include "userbench/measurement.hpp"

// The instruction counts that Timer::collect_callgrind returns.
namespace userbench {

struct FunctionCount {
  std::int64_t count = 0;
  /// The name reads "file:function [library]". The file is "???" without debug information.
  std::string function;

  auto operator<=>(const FunctionCount&) const = default;
};

/// Instruction counts by function, the largest first.
class FunctionCounts {
 public:
  FunctionCounts() = default;
  /// Sums the counts of each name, and drops zeros. Inclusive counts include a function's callees.
  explicit FunctionCounts(const std::vector<FunctionCount>& counts, bool inclusive = false);

  [[nodiscard]] bool inclusive() const { return inclusive_; }
  [[nodiscard]] std::size_t size() const { return counts_.size(); }
  [[nodiscard]] auto begin() const { return counts_.begin(); }
  [[nodiscard]] auto end() const { return counts_.end(); }
  [[nodiscard]] std::int64_t sum() const;

  // As in Python, a negative index counts from the end.

  /// Throws std::out_of_range if there is no such row.
  const FunctionCount& operator[](std::ptrdiff_t index) const;
  /// The rows from `start` up to `stop`, or to the end. A slice prints in full.
  [[nodiscard]] FunctionCounts slice(std::ptrdiff_t start,
                                     std::optional<std::ptrdiff_t> stop = {}) const;

  /// Both operators throw std::invalid_argument if only one operand is inclusive.
  FunctionCounts operator+(const FunctionCounts& other) const;
  FunctionCounts operator-(const FunctionCounts& other) const;
  /// Scales each count, rounding toward zero.
  FunctionCounts operator*(double factor) const;

  [[nodiscard]] FunctionCounts filter(const std::function<bool(const std::string&)>& keep) const;
  [[nodiscard]] FunctionCounts transform(
      const std::function<std::string(const std::string&)>& rename) const;
  /// Drops the dynamic loader and the allocator, whose work depends on what ran before.
  [[nodiscard]] FunctionCounts denoise() const;

  /// If there are more than 18 rows, prints only the first 9 and the last 9.
  friend std::string to_string(const FunctionCounts& counts);

 private:
  std::vector<FunctionCount> counts_;
  bool inclusive_ = false;
  bool is_slice_ = false;
};

/// The instructions of one loop, summed over all its threads and all its runs.
struct CallgrindStats {
  TaskSpec task_spec;
  std::int64_t number_per_run = 1;
  /// The instruction set of the kernels that ran, such as "AVX2". Valgrind hides AVX-512.
  std::string isa;
  FunctionCounts exclusive_stats;
  FunctionCounts inclusive_stats{{}, true};
  /// Callgrind's own file, if it was retained; KCachegrind opens it.
  std::string callgrind_out;

  [[nodiscard]] std::int64_t counts(bool denoise = false) const;
  [[nodiscard]] const FunctionCounts& stats(bool inclusive = false) const;
  /// Subtracts the counts of `other` from these.
  [[nodiscard]] FunctionCounts delta(const CallgrindStats& other, bool inclusive = false) const;
  /// Returns a copy without build folders and libraries in its names, so that two builds line up.
  [[nodiscard]] CallgrindStats as_standardized() const;
};

/// The text that operator<< prints, which ends with a newline.
std::string to_string(const CallgrindStats& stats);

std::ostream& operator<<(std::ostream& stream, const FunctionCounts& counts);
std::ostream& operator<<(std::ostream& stream, const CallgrindStats& stats);

}  // namespace userbench
