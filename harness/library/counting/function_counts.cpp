#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <ostream>
#include <stdexcept>

#include "base/units.hpp"
#include "library/counting/function_names.hpp"
#include "userbench/callgrind.hpp"

namespace userbench {
namespace {

FunctionCounts combined(const FunctionCounts& first, const FunctionCounts& second,
                        std::int64_t sign) {
  if (first.inclusive() != second.inclusive())
    throw std::invalid_argument("cannot combine inclusive counts with exclusive ones");
  std::vector<FunctionCount> all(first.begin(), first.end());
  for (const auto& [count, function] : second) all.push_back({sign * count, function});
  return FunctionCounts(all, first.inclusive());
}

}  // namespace

FunctionCounts::FunctionCounts(const std::vector<FunctionCount>& counts, bool inclusive)
    : inclusive_(inclusive) {
  std::map<std::string_view, std::int64_t> sums;
  for (const auto& [count, function] : counts) sums[function] += count;
  for (const auto& [function, count] : sums)
    if (count != 0) counts_.push_back({count, std::string(function)});
  std::ranges::sort(counts_, std::greater{});
}

std::int64_t FunctionCounts::sum() const {
  std::int64_t total = 0;
  for (const FunctionCount& entry : counts_) total += entry.count;
  return total;
}

const FunctionCount& FunctionCounts::operator[](std::ptrdiff_t index) const {
  return counts_.at(static_cast<std::size_t>(index < 0 ? index + std::ssize(counts_) : index));
}

FunctionCounts FunctionCounts::slice(std::ptrdiff_t start,
                                     std::optional<std::ptrdiff_t> stop) const {
  const std::ptrdiff_t length = std::ssize(counts_);
  const auto place = [&](std::ptrdiff_t index) {
    return begin() + std::clamp<std::ptrdiff_t>(index < 0 ? index + length : index, 0, length);
  };
  FunctionCounts part({place(start), std::max(place(start), place(stop.value_or(length)))},
                      inclusive_);
  part.is_slice_ = true;
  return part;
}

FunctionCounts FunctionCounts::operator+(const FunctionCounts& other) const {
  return combined(*this, other, 1);
}

FunctionCounts FunctionCounts::operator-(const FunctionCounts& other) const {
  return combined(*this, other, -1);
}

FunctionCounts FunctionCounts::operator*(double factor) const {
  std::vector<FunctionCount> scaled = counts_;
  for (FunctionCount& entry : scaled)
    entry.count = static_cast<std::int64_t>(static_cast<double>(entry.count) * factor);
  return FunctionCounts(scaled, inclusive_);
}

FunctionCounts FunctionCounts::filter(const std::function<bool(const std::string&)>& keep) const {
  std::vector<FunctionCount> kept;
  std::ranges::copy_if(counts_, std::back_inserter(kept), keep, &FunctionCount::function);
  return FunctionCounts(kept, inclusive_);
}

FunctionCounts FunctionCounts::transform(
    const std::function<std::string(const std::string&)>& rename) const {
  std::vector<FunctionCount> renamed = counts_;
  for (FunctionCount& entry : renamed) entry.function = rename(entry.function);
  return FunctionCounts(renamed, inclusive_);
}

FunctionCounts FunctionCounts::denoise() const {
  return filter([](const std::string& function) { return !is_noisy_function(function); });
}

std::string to_string(const FunctionCounts& counts) {
  constexpr std::size_t kRowsAtEachEnd = 9;
  constexpr std::size_t kLineWidth = 100;
  std::size_t width = 3;
  for (const FunctionCount& entry : counts)
    width = std::max(width, fmt::formatted_size("{}", entry.count));
  std::string text;
  for (std::size_t row = 0; row < counts.size(); ++row) {
    const auto& [count, function] = counts.counts_[row];
    if (counts.is_slice_ || row < kRowsAtEachEnd || row + kRowsAtEachEnd >= counts.size()) {
      text +=
          fmt::format("  {:>{}}  {}\n", count, width, fit_name(function, kLineWidth - width - 4));
    } else if (row == kRowsAtEachEnd) {
      text += fmt::format("  {:>{}}\n", "...", width);
    }
  }
  return counts.inclusive() ? text : fmt::format("{}\nTotal: {}\n", text, counts.sum());
}

std::int64_t CallgrindStats::counts(bool denoise) const {
  return denoise ? exclusive_stats.denoise().sum() : exclusive_stats.sum();
}

const FunctionCounts& CallgrindStats::stats(bool inclusive) const {
  return inclusive ? inclusive_stats : exclusive_stats;
}

FunctionCounts CallgrindStats::delta(const CallgrindStats& other, bool inclusive) const {
  return stats(inclusive) - other.stats(inclusive);
}

CallgrindStats CallgrindStats::as_standardized() const {
  return {task_spec, number_per_run, isa, exclusive_stats.transform(standard_name),
          inclusive_stats.transform(standard_name)};
}

std::string to_string(const CallgrindStats& stats) {
  const auto figures = [&](bool denoise) {
    const std::int64_t total = stats.counts(denoise);
    return fmt::format("{:>12} {:>14.1f}", total,
                       static_cast<double>(total) / static_cast<double>(stats.number_per_run));
  };
  return fmt::format(
      "{}\n"
      "                                    All runs        One run\n"
      "  Instructions:                 {}\n"
      "  Without loader and allocator: {}\n"
      "  {} per measurement, {}, {} code\n",
      stats.task_spec.summarize(), figures(false), figures(true),
      format_count(static_cast<std::size_t>(stats.number_per_run), "run"),
      format_count(static_cast<std::size_t>(stats.task_spec.num_threads), "thread"), stats.isa);
}

std::ostream& operator<<(std::ostream& stream, const FunctionCounts& counts) {
  return stream << to_string(counts);
}

std::ostream& operator<<(std::ostream& stream, const CallgrindStats& stats) {
  return stream << to_string(stats);
}

}  // namespace userbench
