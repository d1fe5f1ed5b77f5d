#include "run/steps/trends.hpp"

#include <functional>
#include <random>

#include "base/sequences.hpp"
#include "tests/support/catch.hpp"

namespace userbench {
namespace {

/// Returns 200 steps that follow `level`, with 10% of noise.
std::vector<double> noisy_steps(const std::function<double(int)>& level, unsigned seed = 1) {
  std::mt19937 generator(seed);
  std::lognormal_distribution noise(0.0, 0.1);
  return mapped(std::views::iota(0, 200),
                [&](int index) { return level(index) * noise(generator); });
}

std::vector<PeakReading> peaks_in_mib(const std::vector<std::int64_t>& sizes) {
  int steps = 0;
  return mapped(sizes, [&](std::int64_t size) { return PeakReading{steps += 2, size << 20}; });
}

TEST_CASE("a steady rise or fall of step time is a trend") {
  const TimeTrend rise =
      time_trend(noisy_steps([](int index) { return 1 + (index / 20.0); })).value();
  CHECK_THAT(rise.first_ms, WithinRel(1.5, 0.15));
  CHECK_THAT(rise.last_ms, WithinRel(10.5, 0.15));
  const TimeTrend fall = time_trend(noisy_steps([](int index) { return 400.0 - index; })).value();
  CHECK(fall.last_ms < fall.first_ms);
}

TEST_CASE("noise, one change of level and a slight drift are no trend") {
  for (unsigned seed = 0; seed < 300; ++seed) {
    CHECK_FALSE(time_trend(noisy_steps([](int) { return 5; }, seed)));
    CHECK_FALSE(time_trend(noisy_steps([](int index) { return index < 80 ? 5 : 15; }, seed)));
    CHECK_FALSE(time_trend(noisy_steps([](int index) { return 4000.0 + index; }, seed)));
  }
}

TEST_CASE("memory has a trend only if its peak rises to the end") {
  CHECK(memory_growth(peaks_in_mib({100, 300, 304, 308, 312, 316, 320})) == 2 << 20);
  CHECK_FALSE(memory_growth(peaks_in_mib({100, 200, 300, 400, 400, 400, 400, 400})));
  CHECK_FALSE(memory_growth(peaks_in_mib({100, 100, 100, 100, 100, 100, 400})));
}

}  // namespace
}  // namespace userbench
