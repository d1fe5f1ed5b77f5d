#include "run/steps/trends.hpp"

#include <algorithm>
#include <vector>

#include "base/statistics.hpp"

namespace userbench {
namespace {

/// The steps are cut into blocks, whose medians must be in order in all but a few of their 45
/// pairs. Independent noise does that in about 1 of 3,000 runs.
constexpr std::size_t kBlocks = 10;
constexpr int kMostPairsOutOfOrder = 4;
constexpr double kSmallestChange = 1.25;
/// One change of level has nearly all of the change between two neighbouring blocks.
constexpr double kLargestJumpShare = 0.6;

/// A heap settles in a few rises, so there must be more than that, and a size that matters.
constexpr std::size_t kFewestRises = 4;
constexpr double kSmallestGrowthBytes = 4 << 20;

}  // namespace

std::optional<TimeTrend> time_trend(std::span<const double> steps_ms) {
  const std::size_t size = steps_ms.size();
  if (size < kBlocks) return std::nullopt;
  std::vector<double> medians;
  for (std::size_t block = 0; block < kBlocks; ++block) {
    const std::size_t begin = size * block / kBlocks;
    medians.push_back(median(steps_ms.subspan(begin, (size * (block + 1) / kBlocks) - begin)));
  }
  const TimeTrend trend{medians.front(), medians.back()};
  if (trend.last_ms < trend.first_ms) std::ranges::reverse(medians);
  int out_of_order = 0;
  double largest_jump = 0;
  for (auto later = medians.begin() + 1; later != medians.end(); ++later) {
    out_of_order += static_cast<int>(
        std::count_if(medians.begin(), later, [&](double earlier) { return earlier >= *later; }));
    largest_jump = std::max(largest_jump, *later - later[-1]);
  }
  const bool is_trend = out_of_order <= kMostPairsOutOfOrder &&
                        medians.back() >= kSmallestChange * medians.front() &&
                        largest_jump <= kLargestJumpShare * (medians.back() - medians.front());
  return is_trend ? std::optional(trend) : std::nullopt;
}

std::optional<double> memory_growth(std::span<const PeakReading> readings) {
  if (readings.size() <= kFewestRises) return std::nullopt;
  // The later half counts, since the peak may still be settling in the first.
  readings = readings.last(std::max(kFewestRises + 1, readings.size() / 2));
  std::size_t rises = 0;
  for (std::size_t index = 1; index < readings.size(); ++index)
    rises += readings[index].bytes > readings[index - 1].bytes ? 1 : 0;
  const auto growth = static_cast<double>(readings.back().bytes - readings.front().bytes);
  if (rises < std::max(kFewestRises, readings.size() * 3 / 4) || growth < kSmallestGrowthBytes)
    return std::nullopt;
  return growth / (readings.back().steps - readings.front().steps);
}

}  // namespace userbench
