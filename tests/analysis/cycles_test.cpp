#include "analysis/statistics/cycles.hpp"

#include <algorithm>
#include <catch2/generators/catch_generators.hpp>
#include <random>

#include "base/statistics.hpp"
#include "tests/support/catch.hpp"

namespace userbench {

TEST_CASE("the mean of the stretches is that of whole periods, wherever the steps begin and end") {
  const std::size_t period = GENERATE(2U, 10U, 50U);
  const std::size_t first = GENERATE(0U, 3U, 49U);
  const std::size_t count = GENERATE(100U, 127U, 149U);
  CAPTURE(period, first, count);
  std::vector<double> steps_ms;
  for (std::size_t step = first; step < first + count; ++step)
    steps_ms.push_back(step % period == 0 ? 5 + (15 * static_cast<double>(period)) : 5);
  CHECK(find_period(steps_ms) == period);
  for (const double stretch_ms : stretch_means(steps_ms))
    CHECK_THAT(stretch_ms, WithinRel(20, 1e-9));
}

TEST_CASE("steps that have no period all count") {
  std::mt19937 random(1);
  std::lognormal_distribution length(0.0, 0.05);
  for (const std::size_t count : {1U, 3U, 64U}) {
    std::vector<double> steps_ms(count);
    std::ranges::generate(steps_ms, [&] { return length(random); });
    steps_ms.back() = 30;
    CHECK_FALSE(find_period(steps_ms));
    CHECK_THAT(mean(stretch_means(steps_ms)), WithinRel(mean(steps_ms), 1e-9));
  }
}

}  // namespace userbench
